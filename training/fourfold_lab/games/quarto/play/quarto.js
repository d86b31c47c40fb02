// Quarto's table. Actions 0-15 place on a cell, and 16-31 give a piece.
import { animate, badge, fill, html, neverShrink, say, svg } from "./page.js";

export const RULES = [
  "Each piece is tall or short, dark or light, square or round, and hollow or solid.",
  "Place the piece that you are given, then choose the piece that your opponent must place.",
  "Whoever completes a row, column or diagonal of four pieces that share an attribute wins.",
  "In the game with squares, a 2×2 block of such pieces wins too.",
];
export const KEYS = [
  ["B 3", "place on b3"],
  ["0–9 A–F", "pick a piece to give"],
  ["← ↑ → ↓", "move about"],
  ["Enter", "place or give"],
];

const GIVE = 16;
const INDICES = [...Array(16).keys()];
const WORDS = [["short", "tall"], ["light", "dark"], ["round", "square"], ["solid", "hollow"]];
const pieceName = (piece) => WORDS.map((pair, bit) => pair[(piece >> bit) & 1]).join(" ");
const cellName = (cell) => "abcd"[cell % 4] + ((cell >> 2) + 1);

function woodGrain() {
  const gradient = (id, colours) =>
    svg("linearGradient", { id }, colours.map((colour, at) => svg("stop", { offset: [0, 0.3, 1][at], "stop-color": colour })));
  const gradients = [gradient("light", ["#e2c08a", "#f6d9a6", "#a98655"]), gradient("dark", ["#7c4527", "#98582f", "#4c2612"])];
  return svg("svg", { class: "definitions", "aria-hidden": "true" }, svg("defs", {}, gradients));
}

function drawPiece(piece) {
  if (piece === null) return null;
  const [tall, dark, square, hollow] = [0, 1, 2, 3].map((bit) => (piece >> bit) & 1);
  const top = tall ? 20 : 50;
  const path = (kind, d) => svg("path", { class: kind, d });
  const oval = (kind, cy, rx) => svg("ellipse", { class: kind, cx: 40, cy, rx, ry: rx / 2 });
  const body = square
    ? [
        path("left", `M10 ${top}V72L40 87V${top}z`),
        path("right", `M70 ${top}V72L40 87V${top}z`),
        path("groove", "M10 63L40 78L70 63"),
        path("top", `M10 ${top}l30 15l30 -15l-30 -15z`),
      ]
    : [path("side", `M15 ${top}V72a25 12.5 0 0 0 50 0V${top}z`), path("groove", "M15 63a25 12.5 0 0 0 50 0"), oval("top", top, 25)];
  const hole = hollow ? [oval("bore", top, 14), oval("hole", top + 1, 12)] : [];
  const attributes = { class: `piece ${dark ? "dark" : "light"}`, viewBox: "0 0 80 96", "aria-hidden": "true" };
  return svg("svg", attributes, oval("shadow", 75, 32), body, hole);
}

/** Outline the 2x2 block whose top left cell is `first`. */
function drawSquare([first]) {
  const outline = html("i");
  outline.style.gridArea = `${(first >> 2) + 1} / ${(first % 4) + 1} / span 2 / span 2`;
  return outline;
}

export function board(root, act) {
  let frame, column;
  let notes = {};

  const spot = (kind, action) => html("button", { class: kind, "data-action": action, onclick: () => act(action) });
  const cells = INDICES.map((cell) => spot("cell", cell));
  const shelf = INDICES.map((piece) => spot("spare", GIVE + piece));
  const spots = [...cells, ...shelf];
  const shelfGrid = html("div", { class: "shelf", role: "group", "aria-label": "Pieces left" }, shelf);
  const [held, holder, heldWords] = [html("div", { class: "held" }), html("b"), html("span")];
  const edge = (kind, marks) => html("div", { class: kind, "aria-hidden": "true" }, [...marks].map((mark) => html("i", {}, mark)));
  const grid = html("div", { class: "cells", role: "group", "aria-label": "Board" }, cells);
  const squares = html("div", { class: "squares" });
  const slab = html("div", { class: "board" }, edge("files", "abcd"), edge("ranks", "1234"), squares, grid);
  const side = html("div", { class: "side" }, neverShrink(html("div", { class: "hand" }, held, html("p", {}, holder, heldWords))), shelfGrid);
  fill(root, html("div", { class: "quarto" }, woodGrain(), html("div", { class: "fit" }, slab), side));

  function drawBadges() {
    for (const [action, button] of spots.entries()) {
      button.querySelector(".badge")?.remove();
      button.append(badge(notes[action]));
    }
  }

  function draw() {
    const { scene, legal, motion } = frame;
    for (const [cell, piece] of scene.cells.entries()) {
      fill(cells[cell], drawPiece(piece));
      cells[cell].setAttribute("aria-label", `${cellName(cell)}: ${piece === null ? "empty" : pieceName(piece)}`);
      cells[cell].classList.toggle("winning", scene.winning.includes(cell));
      cells[cell].classList.toggle("latest", motion?.cell === cell || (motion?.kind === "give" && cells[cell].matches(".latest") && piece !== null));
      if (legal.includes(cell)) cells[cell].append(html("span", { class: "ghost" }, drawPiece(scene.hand)));
    }
    for (const [piece, button] of shelf.entries()) {
      const left = scene.available.includes(piece);
      fill(button, left && drawPiece(piece), html("small", {}, piece.toString(16)));
      button.title = left ? pieceName(piece) : "";
      button.classList.toggle("gone", !left);
      button.setAttribute("aria-label", `${pieceName(piece)}${left ? "" : ": gone"}`);
    }
    for (const [action, button] of spots.entries()) {
      button.classList.toggle("legal", legal.includes(action));
      button.classList.remove("suggested");
      button.tabIndex = legal.includes(action) ? 0 : -1;
    }
    fill(squares, scene.winning_squares.map(drawSquare));
    grid.classList.toggle("decided", scene.winning.length > 0);
    shelfGrid.classList.toggle("active", legal[0] >= GIVE);
    const mine = frame.seat === frame.viewer;
    const verb = scene.hand === null ? "give" : "place";
    const player = frame.in_opening ? "The random opening" : frame.names[frame.seat];
    holder.textContent = frame.over ? "Game over" : `${player} ${verb}${mine ? "" : "s"}`;
    heldWords.textContent = scene.hand !== null ? pieceName(scene.hand) : frame.over ? "" : "one of these pieces";
    fill(held, drawPiece(scene.hand));
    drawBadges();
  }

  function fly(piece, from) {
    if (!from || !piece) return Promise.resolve();
    const to = piece.getBoundingClientRect();
    const [x, y] = [from.x + from.width / 2 - to.x - to.width / 2, from.y + from.height / 2 - to.y - to.height / 2];
    const transform = [`translate(${x}px, ${y}px) scale(${from.width / to.width})`, `translate(${x / 4}px, ${y / 4 - 26}px) scale(1.12)`, "none"];
    return animate(piece, { transform, zIndex: [5, 5, 5] }, { duration: 420, easing: "ease-in-out" });
  }

  function show(next, animated) {
    const motion = animated && next.motion;
    const source = motion && (motion.kind === "give" ? shelf[motion.piece] : held);
    const from = source && source.querySelector(".piece")?.getBoundingClientRect();
    [frame, column] = [next, null];
    if (!animated) for (const cell of cells) cell.classList.remove("latest");
    if (root.contains(document.activeElement)) document.activeElement.blur();
    draw();
    return fly(motion && (motion.kind === "give" ? held : cells[motion.cell]).querySelector(".piece"), from);
  }

  function key(name) {
    if (frame.scene.hand === null) {
      if (!/^[0-9a-f]$/.test(name)) return false;
      const piece = parseInt(name, 16);
      const cell = frame.scene.cells.indexOf(piece);
      shelf[piece].focus();
      say(cell < 0 ? `Enter gives ${pieceName(piece)}.` : `The ${pieceName(piece)} piece is already on ${cellName(cell)}.`);
    } else if (/^[a-d]$/.test(name)) {
      column = "abcd".indexOf(name);
      say(`Column ${name}; now a row, from 1 to 4.`);
    } else if (/^[1-4]$/.test(name) && column !== null) act(4 * (name - 1) + column);
    else return false;
    return true;
  }

  function arrow(name) {
    if (!name.startsWith("arrow") || !frame.legal.length) return false;
    const [group, box] = frame.legal[0] < GIVE ? [cells, grid] : [shelf, shelfGrid];
    const width = getComputedStyle(box).gridTemplateColumns.split(" ").length;
    const at = group.indexOf(document.activeElement);
    const stride = { arrowleft: -1, arrowright: 1, arrowup: -width, arrowdown: width }[name];
    (at < 0 ? spots[frame.legal[0]] : group[(at + stride + 16) % 16]).focus();
    return true;
  }

  function suggest(action) {
    spots[action].classList.add("suggested");
    spots[action].focus({ preventScroll: true });
  }

  function annotate(next) {
    notes = next;
    drawBadges();
  }

  return { show, key, arrow, suggest, annotate };
}
