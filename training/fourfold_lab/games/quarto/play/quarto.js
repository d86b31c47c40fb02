// Quarto's table. Actions 0-15 place on a cell, and 16-31 give a piece.
/** @import { Board, KeyHelp, Notes } from "./games.js" */
/** @import { Frame } from "./messages.js" */
import { dropFocus } from "./input.js";
import { animate } from "./motion.js";
import { badge, fill, html, neverShrink, say, svg } from "./page.js";

/**
 * A piece is a number whose four bits are its attributes.
 * @typedef {object} Scene
 * @property {(number | null)[]} cells
 * @property {number | null} hand The piece that is to be placed.
 * @property {number[]} available
 * @property {number[]} winning The cells of all that wins.
 * @property {number[][]} winning_squares The cells of each 2x2 block that wins.
 */

/** @typedef {{ kind: "place", cell: number } | { kind: "give", piece: number }} Motion */

export const RULES = [
  "Each piece is tall or short, dark or light, square or round, and hollow or solid.",
  "Place the piece that you are given, then choose the piece that your opponent must place.",
  "Whoever completes a row, column or diagonal of four pieces that share an attribute wins.",
  "In the game with squares, a 2×2 block of such pieces wins too.",
];
/** @type {KeyHelp[]} */
export const KEYS = [
  ["B 3", "place on b3"],
  ["0–9 A–F", "pick a piece to give"],
  ["← ↑ → ↓", "move about"],
  ["Enter", "place or give"],
];

const GIVE = 16;
const INDICES = [...Array(16).keys()];
/** For each bit of a piece, the word when it is 0 and when it is 1. */
const WORDS = [
  ["short", "tall"],
  ["light", "dark"],
  ["round", "square"],
  ["solid", "hollow"],
];

/** @param {number} piece */
const pieceName = (piece) => WORDS.map((pair, bit) => pair[(piece >> bit) & 1]).join(" ");

/** @param {number} cell */
const cellName = (cell) => `${"abcd"[cell % 4]}${Math.floor(cell / 4) + 1}`;

/**
 * @param {string} id
 * @param {string[]} colours
 */
function gradient(id, colours) {
  const stops = [0, 0.3, 1].map((offset, at) => svg("stop", { offset, "stop-color": colours[at] }));
  return svg("linearGradient", { id }, stops);
}

function woodGrain() {
  const light = gradient("light", ["#e2c08a", "#f6d9a6", "#a98655"]);
  const dark = gradient("dark", ["#7c4527", "#98582f", "#4c2612"]);
  return svg("svg", { class: "definitions", "aria-hidden": "true" }, svg("defs", {}, light, dark));
}

/**
 * @param {string} kind
 * @param {string} d
 */
const path = (kind, d) => svg("path", { class: kind, d });

/**
 * @param {string} kind
 * @param {number} cy
 * @param {number} rx
 */
const oval = (kind, cy, rx) => svg("ellipse", { class: kind, cx: 40, cy, rx, ry: rx / 2 });

/** @param {number} top */
function squareBody(top) {
  return [
    path("left", `M10 ${top}V72L40 87V${top}z`),
    path("right", `M70 ${top}V72L40 87V${top}z`),
    path("groove", "M10 63L40 78L70 63"),
    path("top", `M10 ${top}l30 15l30 -15l-30 -15z`),
  ];
}

/** @param {number} top */
function roundBody(top) {
  return [
    path("side", `M15 ${top}V72a25 12.5 0 0 0 50 0V${top}z`),
    path("groove", "M15 63a25 12.5 0 0 0 50 0"),
    oval("top", top, 25),
  ];
}

/** @param {number | null} piece */
function drawPiece(piece) {
  if (piece === null) return null;
  const [tall, dark, square, hollow] = [0, 1, 2, 3].map((bit) => (piece >> bit) & 1);
  const top = tall ? 20 : 50;
  const body = square ? squareBody(top) : roundBody(top);
  const hole = hollow ? [oval("bore", top, 14), oval("hole", top + 1, 12)] : [];
  const attributes = { class: `piece ${dark ? "dark" : "light"}`, viewBox: "0 0 80 96", "aria-hidden": "true" };
  return svg("svg", attributes, oval("shadow", 75, 32), body, hole);
}

/**
 * Outline a 2x2 block.
 * @param {number[]} cells The first is its top left.
 */
function drawSquare([first]) {
  const outline = html("i");
  outline.style.gridArea = `${Math.floor(first / 4) + 1} / ${(first % 4) + 1} / span 2 / span 2`;
  return outline;
}

/**
 * Write the letters or numbers along one edge of the board.
 * @param {string} kind
 * @param {string} marks
 */
function drawEdge(kind, marks) {
  const labels = [...marks].map((mark) => html("i", {}, mark));
  return html("div", { class: kind, "aria-hidden": "true" }, labels);
}

/**
 * Let a piece fly to where it now is.
 * @param {Element | null} piece
 * @param {DOMRect | undefined} from
 */
async function fly(piece, from) {
  if (!piece || !from) return;
  const to = piece.getBoundingClientRect();
  const x = from.x + from.width / 2 - (to.x + to.width / 2);
  const y = from.y + from.height / 2 - (to.y + to.height / 2);
  const transform = [
    `translate(${x}px, ${y}px) scale(${from.width / to.width})`,
    `translate(${x / 4}px, ${y / 4 - 26}px) scale(1.12)`,
    "none",
  ];
  await animate(piece, { transform, zIndex: [5, 5, 5] }, { duration: 420, easing: "ease-in-out" });
}

/**
 * @param {HTMLElement} root
 * @param {(action: number) => void} act
 * @returns {Board<Scene, Motion>}
 */
export function board(root, act) {
  /** @type {Frame<Scene, Motion>} */
  let frame;
  /** @type {number | null} The column whose letter was typed. */
  let column = null;
  /** @type {number | null} The cell that was filled last, if that was shown. */
  let latestCell = null;
  /** @type {Notes} */
  let notes = {};

  /**
   * @param {string} kind
   * @param {number} action
   */
  const spot = (kind, action) => html("button", { class: kind, "data-action": action, onclick: () => act(action) });
  const cells = INDICES.map((cell) => spot("cell", cell));
  const shelf = INDICES.map((piece) => spot("spare", GIVE + piece));
  /** By action. */
  const spots = [...cells, ...shelf];

  const grid = html("div", { class: "cells", role: "group", "aria-label": "Board" }, cells);
  const squares = html("div", { class: "squares" });
  const slab = html("div", { class: "board" }, drawEdge("files", "abcd"), drawEdge("ranks", "1234"), squares, grid);
  const held = html("div", { class: "held" });
  const holder = html("b");
  const heldWords = html("span");
  const hand = html("div", { class: "hand" }, held, html("p", {}, holder, heldWords));
  const shelfGrid = html("div", { class: "shelf", role: "group", "aria-label": "Pieces left" }, shelf);
  const side = html("div", { class: "side" }, neverShrink(hand), shelfGrid);
  fill(root, html("div", { class: "quarto" }, woodGrain(), html("div", { class: "fit" }, slab), side));

  function drawCells() {
    const { scene, legal } = frame;
    for (const [cell, piece] of scene.cells.entries()) {
      const button = cells[cell];
      const ghost = legal.includes(cell) && html("span", { class: "ghost" }, drawPiece(scene.hand));
      fill(button, drawPiece(piece), ghost);
      button.ariaLabel = `${cellName(cell)}: ${piece === null ? "empty" : pieceName(piece)}`;
      button.classList.toggle("winning", scene.winning.includes(cell));
      button.classList.toggle("latest", cell === latestCell);
    }
    fill(squares, scene.winning_squares.map(drawSquare));
    grid.classList.toggle("decided", scene.winning.length > 0);
  }

  function drawShelf() {
    for (const [piece, button] of shelf.entries()) {
      const left = frame.scene.available.includes(piece);
      fill(button, left && drawPiece(piece), html("small", {}, piece.toString(16)));
      button.title = left ? pieceName(piece) : "";
      button.ariaLabel = left ? pieceName(piece) : `${pieceName(piece)}: gone`;
      button.classList.toggle("gone", !left);
    }
    shelfGrid.classList.toggle("active", frame.legal[0] >= GIVE);
  }

  function drawHand() {
    const piece = frame.scene.hand;
    const player = frame.in_opening ? "The random opening" : frame.names[frame.seat];
    const verb = piece === null ? "give" : "place";
    const ending = frame.seat === frame.viewer ? "" : "s";
    holder.textContent = frame.over ? "Game over" : `${player} ${verb}${ending}`;
    if (piece !== null) heldWords.textContent = pieceName(piece);
    else heldWords.textContent = frame.over ? "" : "one of these pieces";
    fill(held, drawPiece(piece));
  }

  function markLegal() {
    for (const [action, button] of spots.entries()) {
      const legal = frame.legal.includes(action);
      button.classList.toggle("legal", legal);
      button.classList.remove("suggested");
      button.tabIndex = legal ? 0 : -1;
    }
  }

  function drawBadges() {
    for (const [action, button] of spots.entries()) {
      button.querySelector(".badge")?.remove();
      button.append(badge(notes[action]));
    }
  }

  function draw() {
    dropFocus(root);
    drawCells();
    drawShelf();
    drawHand();
    markLegal();
    drawBadges();
  }

  /**
   * @param {Frame<Scene, Motion>} next
   * @param {boolean} animated
   */
  function show(next, animated) {
    const { motion } = next;
    frame = next;
    column = null;
    // The last piece placed stays marked while the next is given, but not across a jump.
    if (motion?.kind === "place") latestCell = motion.cell;
    else if (!motion || !animated) latestCell = null;
    if (!motion || !animated) {
      draw();
      return Promise.resolve();
    }
    const source = motion.kind === "give" ? shelf[motion.piece] : held;
    const target = motion.kind === "give" ? held : cells[motion.cell];
    const from = source.querySelector(".piece")?.getBoundingClientRect();
    draw();
    return fly(target.querySelector(".piece"), from);
  }

  /** @param {string} name */
  function givingKey(name) {
    if (!/^[0-9a-f]$/.test(name)) return false;
    const piece = parseInt(name, 16);
    const cell = frame.scene.cells.indexOf(piece);
    shelf[piece].focus();
    if (cell < 0) say(`Enter gives ${pieceName(piece)}.`);
    else say(`The ${pieceName(piece)} piece is already on ${cellName(cell)}.`);
    return true;
  }

  /** @param {string} name */
  function placingKey(name) {
    if (/^[a-d]$/.test(name)) {
      column = "abcd".indexOf(name);
      say(`Column ${name}; now a row, from 1 to 4.`);
      return true;
    }
    if (/^[1-4]$/.test(name) && column !== null) {
      const row = Number(name) - 1;
      act(4 * row + column);
      return true;
    }
    return false;
  }

  /** @param {string} name */
  function key(name) {
    return frame.scene.hand === null ? givingKey(name) : placingKey(name);
  }

  /** @param {string} name */
  function arrow(name) {
    if (!frame.legal.length) return false;
    const placing = frame.legal[0] < GIVE;
    const group = placing ? cells : shelf;
    const width = getComputedStyle(placing ? grid : shelfGrid).gridTemplateColumns.split(" ").length;
    const stride = { arrowleft: -1, arrowright: 1, arrowup: -width, arrowdown: width }[name];
    if (!stride) return false;
    const at = group.findIndex((button) => button === document.activeElement);
    if (at < 0) spots[frame.legal[0]].focus();
    else group[(at + stride + group.length) % group.length].focus();
    return true;
  }

  /** @param {number} action */
  function suggest(action) {
    spots[action].classList.add("suggested");
    spots[action].focus({ preventScroll: true });
  }

  /** @param {Notes} next */
  function annotate(next) {
    notes = next;
    drawBadges();
  }

  return { show, key, arrow, suggest, annotate };
}
