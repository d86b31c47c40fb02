// UNO Quatro's table. A tile is its name, such as "R4s", or null when it lies face down.
import { animate, badge, fill, html, say, svg } from "./page.js";

export const RULES = [
  "Drop a tile where it touches nothing, or touches a tile of its colour or number; diagonals count.",
  "Whoever ends a turn with four of one colour or number in a line wins. The tiles on the board are everyone's.",
  "↔ Swap: exchange two trays. ↓ Push: the tray's bottom tile goes to the bag. −2: the next player keeps one tile.",
  "If nothing fits, you may discard a tile and draw another.",
  "▲ is red, ■ green, ● yellow and ✦ blue.",
];
export const KEYS = [
  ["A S D", "pick a tile"],
  ["1–7", "drop it, or pick trays to swap"],
  ["← →", "move about"],
  ["Enter", "discard, draw or push out"],
  ["P", "pass"],
];

const [TRAYS, DISCARD, DRAW, PASS, SWAP, PUSH_OUT] = [7, 21, 24, 25, 26, 47];
const SEVEN = [...Array(TRAYS).keys()];
const PAIRS = SEVEN.flatMap((left) => SEVEN.slice(left + 1).map((right) => [left, right]));
const swapOf = (one, other) => SWAP + PAIRS.findIndex((pair) => pair.includes(one) && pair.includes(other));
/** Controls that have their own use for Enter. */
const OWN_ENTER = "button:not([aria-pressed=true]), summary";
const COLOURS = { R: "red", G: "green", Y: "yellow", B: "blue" };
const EFFECTS = { s: " swap", p: " push", m: " minus 2" };
const SYMBOLS = {
  R: "M14 6.5l7.5 13h-15z",
  G: "M8.5 8.5h11v11h-11z",
  Y: "M8 14a6 6 0 1 0 12 0a6 6 0 1 0 -12 0",
  B: "M14 5.5l2.2 6.3l6.3 2.2l-6.3 2.2l-2.2 6.3l-2.2 -6.3l-6.3 -2.2l6.3 -2.2z",
};
const MARKS = { s: "M10 44.5l6.5 -4.5v3.2h9v-3.2l6.5 4.5l-6.5 4.5v-3.2h-9v3.2z", p: "M19 39h4v4.5h4l-6 6.5l-6 -6.5h4z" };
const tileWords = (name) => (name ? `${COLOURS[name[0]]} ${name[1]}${EFFECTS[name[2]] ?? ""}` : "hidden tile");

function drawTile(name) {
  const slab = (kind, height) => svg("rect", { class: kind, x: 1, y: 1, width: 58, height, rx: 10 });
  const face = [];
  if (name) {
    const [colour, number, effect] = name;
    const place = effect ? { x: 38, y: 35, "font-size": 33 } : { x: 35, y: 44, "font-size": 39 };
    face.push(svg("path", { class: "symbol", d: SYMBOLS[colour] }), svg("text", place, number));
    if (effect) {
      face.push(svg("rect", { class: "pill", x: 6, y: 37, width: 30, height: 15, rx: 7.5 }));
      if (effect === "m") face.push(svg("text", { class: "mark", x: 21, y: 49.5, "font-size": 14 }, "−2"));
      else face.push(svg("path", { class: "mark", d: MARKS[effect] }));
    }
  } else face.push(...[0, 1, 2, 3].map((at) => svg("circle", { cx: 22 + (at % 2) * 16, cy: 20 + (at >> 1) * 16, r: 5.5 })));
  const attributes = { class: `tile paint-${name?.[0] ?? "back"}`, viewBox: "0 0 60 60", role: "img" };
  return svg("svg", { ...attributes, "aria-label": tileWords(name) }, slab("face", 58), slab("edge", 58), slab("face", 54), face);
}

/** Put a tile at a level of a tray; level 0 is the bottom. */
function stacked(name, level, kind = "") {
  const holder = html("span", { class: `level ${kind}` }, drawTile(name));
  holder.style.setProperty("--level", level);
  return holder;
}

export function board(root, act) {
  let frame, slot, firstTray, suggested;
  let notes = {};

  const trays = SEVEN.map((tray) => html("button", { class: "tray", "data-tray": tray, onclick: () => pickTray(tray) }));
  const slots = [0, 1, 2].map((at) => html("button", { class: "slot", "data-slot": at, onclick: () => pickTile(at) }));
  const deed = (id, words, action) => html("button", { id, onclick: () => act(action()) }, words);
  const deeds = [
    [deed("discard", "Discard", () => DISCARD + slot), () => DISCARD + slot],
    [deed("draw", "Draw", () => DRAW), () => DRAW],
    [deed("push", "Push out", () => PUSH_OUT), () => PUSH_OUT],
    [deed("pass", "Pass", () => PASS), () => PASS],
  ];
  const [rivals, bag] = [html("div", { class: "rivals" }), html("span", { class: "bag" })];
  const own = html("div", { class: "seat own" }, html("b", {}, "You"), html("div", { class: "tiles" }, slots));
  const numbers = html("div", { class: "base", "aria-hidden": "true" }, SEVEN.map((tray) => html("i", {}, tray + 1)));
  const rack = html("div", { class: "trays", role: "group", "aria-label": "Trays" }, trays);
  const actions = html("div", { class: "deeds" }, deeds.map(([button]) => button), bag);
  root.className = "uno-quatro";
  fill(root, html("div", { class: "rack" }, rack, numbers), html("div", { class: "side" }, rivals, own, actions));

  const isLegal = (action) => frame.legal.includes(action);
  const swapping = () => isLegal(SWAP);
  const usable = (at) => isLegal(DISCARD + at) || SEVEN.some((tray) => isLegal(TRAYS * at + tray));

  /** The action that a click on a tray would play now, if any. */
  function actionAt(tray) {
    if (!swapping()) return TRAYS * slot + tray;
    return firstTray === null || firstTray === tray ? null : swapOf(firstTray, tray);
  }

  function pickTile(at) {
    if (!frame.legal.length || at >= frame.scene.hands[frame.viewer].length) return;
    slot = at;
    mark();
    if (!usable(at) && frame.scene.phase === "place") say("That tile fits nowhere just now.");
  }

  function pickTray(tray) {
    if (!frame.legal.length || actionAt(tray) !== null) return act(actionAt(tray));
    firstTray = firstTray === tray ? null : tray;
    say(firstTray === null ? "" : `Tray ${tray + 1}, and which other?`);
    mark();
  }

  function draw() {
    const { scene, names, viewer } = frame;
    for (const [tray, tiles] of scene.trays.entries()) {
      const kind = (level) => (scene.winning.some(([x, y]) => x === tray && y === level) ? "placed winning" : "placed");
      fill(trays[tray], tiles.map((name, level) => stacked(name, level, kind(level))));
      trays[tray].setAttribute("aria-label", `Tray ${tray + 1}: ${tiles.map(tileWords).join(", ") || "empty"}`);
    }
    rack.classList.toggle("decided", scene.winning.length > 0);
    const acting = (seat) => (frame.over ? frame.winner : frame.seat) === seat;
    const order = names.map((_, at) => (at + (viewer ?? -1) + 1) % names.length).filter((seat) => seat !== viewer);
    const panel = (seat) =>
      html(
        "div",
        { class: `seat ${acting(seat) ? "acting" : ""}`, title: names[seat] },
        html("b", {}, names[seat]),
        html("div", { class: "tiles" }, scene.hands[seat].map(drawTile)),
      );
    fill(rivals, order.map(panel));
    own.hidden = viewer === null;
    own.classList.toggle("acting", acting(viewer));
    for (const [at, button] of slots.entries()) {
      const name = scene.hands[viewer]?.[at];
      fill(button, name && drawTile(name));
      button.disabled = !name;
    }
    bag.textContent = `${scene.bag} in the bag`;
    mark();
  }

  /** Show what can be done with the tile or tray that is picked. */
  function mark() {
    for (const extra of root.querySelectorAll(".ghost, .badge")) extra.remove();
    const tagged = (button, note) => button.append(badge(note) ?? "");
    for (const [tray, button] of trays.entries()) {
      const action = actionAt(tray);
      button.classList.toggle("legal", swapping() || isLegal(action));
      button.classList.toggle("lifted", swapping() && firstTray === tray);
      button.classList.toggle("suggested", suggested !== null && (suggested === action || (swapping() && !!PAIRS[suggested - SWAP]?.includes(tray))));
      button.tabIndex = button.matches(".legal") ? 0 : -1;
      if (!swapping() && isLegal(action))
        button.append(stacked(frame.scene.hands[frame.viewer][slot], frame.scene.trays[tray].length, "ghost"));
      tagged(button, notes[action]);
    }
    for (const [at, button] of slots.entries()) {
      const picking = slots.some((_, each) => usable(each));
      button.setAttribute("aria-pressed", picking && at === slot);
      button.classList.toggle("idle", picking && !usable(at));
      const chances = [DISCARD + at, ...SEVEN.map((tray) => TRAYS * at + tray)].map((action) => notes[action]?.probability ?? 0);
      tagged(button, { probability: chances.reduce((sum, chance) => sum + chance) });
    }
    for (const [button, action] of deeds) {
      button.hidden = !isLegal(action());
      button.classList.toggle("primary", action() !== PASS || frame.legal.length === 1);
      button.classList.toggle("suggested", action() === suggested);
    }
  }

  function drop(tile, level) {
    const [height, duration] = [(6.4 - level) * 100, 260 + (6 - level) * 45];
    const stops = [[-height, 0, "ease-in"], [0, 0.72, "ease-out"], [-14, 0.86, "ease-in"], [0, 1, "linear"]];
    const keyframes = stops.map(([y, offset, easing]) => ({ transform: `translateY(${y}%)`, offset, easing }));
    return [animate(tile, keyframes, { duration }), duration];
  }

  /** Let a tray's tiles sink one level, with `name` leaving at the bottom. */
  async function sink(tray, name, delay) {
    const leaving = stacked(name, -1, "leaving");
    trays[tray].append(leaving);
    const timing = { duration: 380, delay, easing: "ease-in-out" };
    animate(leaving, { opacity: [1, 1, 0] }, timing);
    const levels = [...trays[tray].querySelectorAll(".placed, .leaving")];
    await Promise.all(levels.map((level) => animate(level, { translate: ["0 -100%", "0 0"] }, timing)));
    leaving.remove();
  }

  async function move({ kind, tray, trays: pair }, before) {
    if (kind === "swap") {
      const gap = trays[pair[1]].offsetLeft - trays[pair[0]].offsetLeft;
      const slide = (at, x, lift) => {
        const transform = [`translate(${x}px, 0)`, `translate(${x / 2}px, ${lift}px)`, "none"];
        return animate(trays[at], { transform, zIndex: lift < 0 ? [3, 3, 3] : [2, 2, 2] }, { duration: 650, easing: "ease-in-out" });
      };
      await Promise.all([slide(pair[0], gap, -22), slide(pair[1], -gap, 6)]);
    } else if (kind === "push") await sink(tray, before.trays[tray][0], 0);
    else if (kind === "place") {
      const level = before.trays[tray].length;
      const [landing, duration] = drop([...trays[tray].querySelectorAll(".placed")].at(-1), level);
      const pushed = frame.scene.trays[tray].length === level;
      await (pushed ? sink(tray, before.trays[tray][0], duration + 80) : landing);
    }
  }

  function show(next, animated) {
    const before = frame?.scene;
    [frame, firstTray, suggested] = [next, null, null];
    slot = Math.max(0, [0, 1, 2].findIndex(usable));
    if (root.contains(document.activeElement)) document.activeElement.blur();
    draw();
    if (!animated || !before || !frame.motion) return Promise.resolve();
    for (const [at, name] of (frame.scene.hands[frame.viewer] ?? []).entries())
      if (!before.hands[frame.viewer].includes(name))
        animate(slots[at], { scale: [0.2, 1.1, 1], opacity: [0, 1, 1] }, { duration: 320, delay: 200 });
    return move(frame.motion, before);
  }

  function key(name) {
    const mainDeed = deeds.find(([button]) => button.matches(".primary:not([hidden])"));
    if (/^[asd]$/.test(name)) pickTile("asd".indexOf(name));
    else if (/^[1-7]$/.test(name)) pickTray(name - 1);
    else if (name === "p") act(PASS);
    else if (name === "escape" && firstTray !== null) pickTray(firstTray);
    else if (name === "enter" && mainDeed && !document.activeElement.matches(OWN_ENTER)) mainDeed[0].click();
    else return false;
    return true;
  }

  function arrow(name) {
    const stride = { arrowleft: -1, arrowright: 1 }[name];
    if (!stride || !frame.legal.length) return false;
    const at = trays.indexOf(document.activeElement);
    trays[at < 0 ? 3 : (at + stride + TRAYS) % TRAYS].focus();
    return true;
  }

  function suggest(action) {
    suggested = action;
    if (action < DRAW) slot = action < DISCARD ? Math.floor(action / TRAYS) : action - DISCARD;
    mark();
  }

  function annotate(next) {
    notes = next;
    if (frame) mark();
  }

  return { show, key, arrow, suggest, annotate };
}
