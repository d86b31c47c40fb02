// UNO Quatro's table.
/** @import { Board, KeyHelp, Notes } from "./games.js" */
/** @import { Frame } from "./messages.js" */
import { dropFocus } from "./input.js";
import { animate } from "./motion.js";
import { badge, fill, html, say, svg } from "./page.js";

/** @typedef {string | null} Tile Its name, such as "R4s", or null when it lies face down. */

/**
 * @typedef {object} Scene
 * @property {string[][]} trays Each lists its bottom tile first.
 * @property {Tile[][]} hands By seat.
 * @property {number} bag How many tiles it holds.
 * @property {string} phase
 * @property {number | null} drawn The slot of the tile that was just drawn, if it may be seen.
 * @property {[tray: number, level: number][]} winning
 */

/**
 * @typedef {{ kind: "place" | "push", tray: number } | { kind: "swap", trays: number[] } | { kind: "hand" }} Motion
 */

export const RULES = [
  "Drop a tile where it touches nothing, or touches a tile of its colour or number; diagonals count.",
  "Whoever ends a turn with four of one colour or number in a line wins. The tiles on the board are everyone's.",
  "↔ Swap: exchange two trays. ↓ Push: the tray's bottom tile goes to the bag. −2: the next player keeps one tile.",
  "If nothing fits, you may discard a tile and draw another.",
  "▲ is red, ■ green, ● yellow and ✦ blue. In text, G4m is a green 4 with Minus 2; s stands for Swap, and p for Push.",
];
/** @type {KeyHelp[]} */
export const KEYS = [
  ["A S D", "pick a tile"],
  ["1–7", "drop it, or pick trays to swap"],
  ["← →", "move about"],
  ["Enter", "take the hint; or discard, draw or push out"],
  ["P", "pass"],
];

const TRAYS = 7;
const ALL_TRAYS = [...Array(TRAYS).keys()];
const ALL_SLOTS = [0, 1, 2];
// The first action of each kind. Those before DISCARD place a slot's tile in a tray.
const DISCARD = 21;
const DRAW = 24;
const PASS = 25;
const SWAP = 26;
const PUSH_OUT = 47;
/** The trays of each swap, in the order of the actions. */
const PAIRS = ALL_TRAYS.flatMap((left) => ALL_TRAYS.slice(left + 1).map((right) => [left, right]));

/** @type {Record<string, string>} */
const COLOURS = { R: "red", G: "green", Y: "yellow", B: "blue" };
/** @type {Record<string, string>} */
const EFFECTS = { s: " swap", p: " push", m: " minus 2" };
/** @type {Record<string, string>} */
const SYMBOLS = {
  R: "M14 6.5l7.5 13h-15z",
  G: "M8.5 8.5h11v11h-11z",
  Y: "M8 14a6 6 0 1 0 12 0a6 6 0 1 0 -12 0",
  B: "M14 5.5l2.2 6.3l6.3 2.2l-6.3 2.2l-2.2 6.3l-2.2 -6.3l-6.3 -2.2l6.3 -2.2z",
};
/** @type {Record<string, string>} */
const MARKS = {
  s: "M10 44.5l6.5 -4.5v3.2h9v-3.2l6.5 4.5l-6.5 4.5v-3.2h-9v3.2z",
  p: "M19 39h4v4.5h4l-6 6.5l-6 -6.5h4z",
};

/**
 * @param {number} slot
 * @param {number} tray
 */
const placeOf = (slot, tray) => TRAYS * slot + tray;

/**
 * @param {number} one
 * @param {number} other
 */
const swapOf = (one, other) => SWAP + PAIRS.findIndex((pair) => pair.includes(one) && pair.includes(other));

/**
 * Return every action that uses the tile in a slot.
 * @param {number} slot
 */
const actionsOf = (slot) => [DISCARD + slot, ...ALL_TRAYS.map((tray) => placeOf(slot, tray))];

/** @param {Tile} tile */
function tileWords(tile) {
  if (!tile) return "hidden tile";
  const [colour, number, effect] = tile;
  return `${COLOURS[colour]} ${number}${EFFECTS[effect] ?? ""}`;
}

/** @param {string} tile */
function drawFace(tile) {
  const [colour, number, effect] = tile;
  const symbol = svg("path", { class: "symbol", d: SYMBOLS[colour] });
  if (!effect) return [symbol, svg("text", { x: 35, y: 44, "font-size": 39 }, number)];
  const pill = svg("rect", { class: "pill", x: 6, y: 37, width: 30, height: 15, rx: 7.5 });
  const mark =
    effect === "m"
      ? svg("text", { class: "mark", x: 21, y: 49.5, "font-size": 14 }, "−2")
      : svg("path", { class: "mark", d: MARKS[effect] });
  return [symbol, svg("text", { x: 38, y: 35, "font-size": 33 }, number), pill, mark];
}

function drawBack() {
  return [20, 36].flatMap((cy) => [22, 38].map((cx) => svg("circle", { cx, cy, r: 5.5 })));
}

/**
 * @param {string} kind
 * @param {number} height
 */
const slab = (kind, height) => svg("rect", { class: kind, x: 1, y: 1, width: 58, height, rx: 10 });

/** @param {Tile} tile */
function drawTile(tile) {
  const paint = tile ? tile[0] : "back";
  const attributes = { class: `tile paint-${paint}`, viewBox: "0 0 60 60", role: "img", "aria-label": tileWords(tile) };
  const body = [slab("face", 58), slab("edge", 58), slab("face", 54)];
  return svg("svg", attributes, body, tile ? drawFace(tile) : drawBack());
}

/**
 * Put a tile at a level of a tray; level 0 is the bottom.
 * @param {Tile} tile
 * @param {number} level
 * @param {string} kind
 */
function stacked(tile, level, kind) {
  const holder = html("span", { class: `level ${kind}` }, drawTile(tile));
  holder.style.setProperty("--level", String(level));
  return holder;
}

/**
 * Return the seat that is to act, or at the end the winner, if there is one.
 * @param {Frame} frame
 */
const actingSeat = (frame) => (frame.over ? frame.winner : frame.seat);

/**
 * Return every seat but the viewer's, in the order in which they act after it.
 * @param {Frame} frame
 */
function rivalSeats({ names, viewer }) {
  const seats = [...names.keys()];
  return viewer === null ? seats : [...seats.slice(viewer + 1), ...seats.slice(0, viewer)];
}

/**
 * @param {Frame<Scene>} frame
 * @param {number} seat
 */
function drawRival(frame, seat) {
  const name = frame.names[seat];
  // The seat comes first, since a narrow panel cuts off the end of a long name.
  const heading = html("b", {}, `Seat ${seat}: ${name.replace(` (seat ${seat})`, "")}`);
  const tiles = html("div", { class: "tiles" }, frame.scene.hands[seat].map(drawTile));
  return html("div", { class: seat === actingSeat(frame) ? "seat acting" : "seat", title: name }, heading, tiles);
}

/**
 * Let a tray's top tile fall to `level` and bounce. If the tray was full, its bottom tile then leaves.
 * @param {HTMLElement} tray
 * @param {number} level
 * @param {string | null} pushedOut
 */
async function drop(tray, level, pushedOut) {
  const duration = 260 + (6 - level) * 45;
  const keyframes = [
    { transform: `translateY(${(level - 6.4) * 100}%)`, offset: 0, easing: "ease-in" },
    { transform: "translateY(0%)", offset: 0.72, easing: "ease-out" },
    { transform: "translateY(-14%)", offset: 0.86, easing: "ease-in" },
    { transform: "translateY(0%)", offset: 1, easing: "linear" },
  ];
  const landing = animate([...tray.querySelectorAll(".placed")].at(-1), keyframes, { duration });
  await (pushedOut ? sink(tray, pushedOut, duration + 80) : landing);
}

/**
 * Let a tray's tiles sink one level, with `tile` leaving at the bottom.
 * @param {HTMLElement} tray
 * @param {string} tile
 * @param {number} delay
 */
async function sink(tray, tile, delay) {
  const leaving = stacked(tile, -1, "leaving");
  tray.append(leaving);
  const timing = { duration: 380, delay, easing: "ease-in-out" };
  animate(leaving, { opacity: [1, 1, 0] }, timing);
  const levels = [...tray.querySelectorAll(".placed, .leaving")];
  await Promise.all(levels.map((level) => animate(level, { translate: ["0 -100%", "0 0"] }, timing)));
  leaving.remove();
}

/**
 * Let a tray slide to where it now is, from the place of another.
 * @param {HTMLElement} tray
 * @param {{ from: HTMLElement, inFront: boolean }} way
 */
function slide(tray, { from, inFront }) {
  const x = from.offsetLeft - tray.offsetLeft;
  const transform = [`translate(${x}px, 0)`, `translate(${x / 2}px, ${inFront ? -22 : 6}px)`, "none"];
  const zIndex = inFront ? [3, 3, 3] : [2, 2, 2];
  return animate(tray, { transform, zIndex }, { duration: 650, easing: "ease-in-out" });
}

/**
 * @param {HTMLElement} root
 * @param {(action: number) => void} act
 * @returns {Board<Scene, Motion>}
 */
export function board(root, act) {
  /** @type {Frame<Scene, Motion>} */
  let frame;
  /** The slot whose tile is picked. */
  let slot = 0;
  /** @type {number | null} The first tray that is picked for a swap. */
  let firstTray = null;
  /** @type {number | null} The hint's action. */
  let suggested = null;
  /** @type {Notes} */
  let notes = {};

  const trays = ALL_TRAYS.map((at) => html("button", { class: "tray", "data-tray": at, onclick: () => pickTray(at) }));
  const rack = html("div", { class: "trays", role: "group", "aria-label": "Trays" }, trays);
  const numbers = ALL_TRAYS.map((tray) => html("i", {}, String(tray + 1)));
  const stand = html("div", { class: "rack" }, rack, html("div", { class: "base", "aria-hidden": "true" }, numbers));

  const rivals = html("div", { class: "rivals" });
  const slots = ALL_SLOTS.map((at) => html("button", { class: "slot", "data-slot": at, onclick: () => pressSlot(at) }));
  const own = html("div", { class: "seat own" }, html("b", {}, "You"), html("div", { class: "tiles" }, slots));
  const commands = [
    command("discard", "Discard", () => DISCARD + slot),
    command("draw", "Draw", () => DRAW),
    command("push", "Push out", () => PUSH_OUT),
    command("pass", "Pass", () => PASS),
  ];
  const buttons = commands.map(({ button }) => button);
  const bag = html("span", { class: "bag" });
  const side = html("div", { class: "side" }, rivals, own, html("div", { class: "actions" }, buttons, bag));
  fill(root, html("div", { class: "uno-quatro" }, html("div", { class: "fit" }, stand), side));

  /**
   * Make the button for an action that needs no tray.
   * @param {string} id
   * @param {string} words
   * @param {() => number} action
   */
  function command(id, words, action) {
    return { action, button: html("button", { id, onclick: () => act(action()) }, words) };
  }

  /** @param {number | null} action */
  const isLegal = (action) => action !== null && frame.legal.includes(action);
  const swapping = () => isLegal(SWAP);
  /** @param {number} at */
  const usable = (at) => actionsOf(at).some(isLegal);
  /** @param {Scene} scene */
  const ownHand = (scene) => (frame.viewer === null ? [] : scene.hands[frame.viewer]);

  /**
   * Return the action that a click on a tray would play now, if any.
   * @param {number} tray
   */
  function actionAt(tray) {
    if (!swapping()) return placeOf(slot, tray);
    return firstTray === null || firstTray === tray ? null : swapOf(firstTray, tray);
  }

  /** Return the action that Enter plays, if any: the hint, or else the usual way to go on. */
  function enterAction() {
    if (suggested !== null) return suggested;
    if (frame.legal.length === 1 && isLegal(PASS)) return PASS;
    return [DISCARD + slot, DRAW, PUSH_OUT].find(isLegal) ?? null;
  }

  /** @param {number} tray */
  function isSuggested(tray) {
    if (suggested === null) return false;
    return swapping() ? Boolean(PAIRS[suggested - SWAP]?.includes(tray)) : suggested === actionAt(tray);
  }

  /** @param {number} at */
  function pickTile(at) {
    if (!frame.legal.length || at >= ownHand(frame.scene).length) return;
    if (at !== slot) suggested = null;
    slot = at;
    showChoices();
    if (!usable(at) && frame.scene.phase === "place") say("That tile fits nowhere just now.");
  }

  /**
   * A tile that is picked with Tab and Enter gives up the focus, so that the next Enter discards it.
   * @param {number} at
   */
  function pressSlot(at) {
    pickTile(at);
    if (isLegal(DISCARD + at)) slots[at].blur();
  }

  /** @param {number} tray */
  function pickTray(tray) {
    if (!frame.legal.length) return;
    const action = actionAt(tray);
    if (action !== null) {
      act(action);
      return;
    }
    firstTray = firstTray === tray ? null : tray;
    say(firstTray === null ? "" : `Tray ${tray + 1}, and which other?`);
    showChoices();
  }

  function drawTrays() {
    const { winning } = frame.scene;
    for (const [tray, tiles] of frame.scene.trays.entries()) {
      const levels = tiles.map((tile, level) => {
        const wins = winning.some(([x, y]) => x === tray && y === level);
        return stacked(tile, level, wins ? "placed winning" : "placed");
      });
      fill(trays[tray], levels);
      trays[tray].ariaLabel = `Tray ${tray + 1}: ${tiles.map(tileWords).join(", ") || "empty"}`;
    }
    rack.classList.toggle("decided", winning.length > 0);
  }

  function drawHands() {
    const panels = rivalSeats(frame).map((seat) => drawRival(frame, seat));
    fill(rivals, panels);
    own.hidden = frame.viewer === null;
    own.classList.toggle("acting", frame.viewer === actingSeat(frame));
    for (const [at, button] of slots.entries()) {
      const tile = ownHand(frame.scene)[at];
      fill(button, tile && drawTile(tile));
      button.disabled = !tile;
      button.title = tile ? `${tileWords(tile)} (${tile})` : "Empty slot";
      button.ariaLabel = button.title;
    }
    bag.textContent = `${frame.scene.bag} in the bag`;
  }

  /** Show what can be done with the tile or tray that is picked. */
  function showChoices() {
    for (const extra of root.querySelectorAll(".ghost, .badge")) extra.remove();
    for (const tray of ALL_TRAYS) markTray(tray);
    for (const at of ALL_SLOTS) markSlot(at);
    for (const { button, action } of commands) {
      button.hidden = !isLegal(action());
      button.classList.toggle("primary", action() === enterAction());
      button.classList.toggle("suggested", action() === suggested);
    }
  }

  /** @param {number} tray */
  function markTray(tray) {
    const button = trays[tray];
    const action = actionAt(tray);
    const legal = swapping() || isLegal(action);
    button.classList.toggle("legal", legal);
    button.classList.toggle("lifted", swapping() && firstTray === tray);
    button.classList.toggle("suggested", isSuggested(tray));
    button.tabIndex = legal ? 0 : -1;
    if (legal && !swapping()) {
      button.append(stacked(ownHand(frame.scene)[slot], frame.scene.trays[tray].length, "ghost"));
    }
    if (action !== null) button.append(badge(notes[action]));
  }

  /** @param {number} at */
  function markSlot(at) {
    const button = slots[at];
    const picking = ALL_SLOTS.some(usable);
    button.ariaPressed = String(picking && at === slot);
    button.classList.toggle("idle", picking && !usable(at));
    const chances = actionsOf(at).map((action) => notes[action]?.probability ?? 0);
    button.append(badge({ probability: chances.reduce((sum, chance) => sum + chance) }));
  }

  /**
   * @param {Motion} motion
   * @param {Scene} before
   */
  async function move(motion, before) {
    for (const [at, tile] of ownHand(frame.scene).entries()) {
      if (ownHand(before).includes(tile)) continue;
      animate(slots[at], { scale: [0.2, 1.1, 1], opacity: [0, 1, 1] }, { duration: 320, delay: 200 });
    }
    if (motion.kind === "swap") {
      const [left, right] = motion.trays.map((tray) => trays[tray]);
      await Promise.all([slide(left, { from: right, inFront: true }), slide(right, { from: left, inFront: false })]);
    } else if (motion.kind === "push") {
      await sink(trays[motion.tray], before.trays[motion.tray][0], 0);
    } else if (motion.kind === "place") {
      const tiles = before.trays[motion.tray];
      const wasFull = frame.scene.trays[motion.tray].length === tiles.length;
      await drop(trays[motion.tray], tiles.length, wasFull ? tiles[0] : null);
    }
  }

  /**
   * @param {Frame<Scene, Motion>} next
   * @param {boolean} animated
   */
  async function show(next, animated) {
    const before = frame?.scene;
    frame = next;
    firstTray = null;
    suggested = null;
    slot = ALL_SLOTS.find(usable) ?? 0;
    dropFocus(root);
    drawTrays();
    drawHands();
    showChoices();
    if (animated && before && next.motion) await move(next.motion, before);
  }

  /** @param {string} name */
  function key(name) {
    const onEnter = enterAction();
    if (/^[asd]$/.test(name)) pickTile("asd".indexOf(name));
    else if (/^[1-7]$/.test(name)) pickTray(Number(name) - 1);
    else if (name === "p") act(PASS);
    else if (name === "escape" && firstTray !== null) pickTray(firstTray);
    else if (name === "enter" && onEnter !== null) act(onEnter);
    else return false;
    return true;
  }

  /** @param {string} name */
  function arrow(name) {
    const stride = { arrowleft: -1, arrowright: 1 }[name];
    if (!stride || !frame.legal.length) return false;
    const at = trays.findIndex((button) => button === document.activeElement);
    const middle = Math.floor(TRAYS / 2);
    trays[at < 0 ? middle : (at + stride + TRAYS) % TRAYS].focus();
    return true;
  }

  /** @param {number} action */
  function suggest(action) {
    suggested = action;
    firstTray = null;
    dropFocus(); // Or Enter would press that control, and not take the hint.
    slot = ALL_SLOTS.find((at) => actionsOf(at).includes(action)) ?? slot;
    showChoices();
  }

  /** @param {Notes} next */
  function annotate(next) {
    notes = next;
    showChoices();
  }

  return { show, key, arrow, suggest, annotate };
}
