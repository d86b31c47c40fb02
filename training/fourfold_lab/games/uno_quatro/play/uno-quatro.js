// UNO Quatro's table. A tile is its name, such as "R4s", or null when it lies face down.
import { animate, badge, fill, html, say, svg } from "./page.js";

export const RULES = [
  "Drop a tile where it touches nothing, or touches a tile of its colour or number; diagonals count.",
  "Whoever ends a turn with four of one colour or number in a line wins. The tiles on the board are everyone's.",
  "↔ Swap: exchange two trays. ↓ Push: the tray's bottom tile goes to the bag. −2: the next player keeps one tile.",
  "If nothing fits, you may discard a tile and draw another.",
  "▲ is red, ■ green, ● yellow and ✦ blue. In text, G4m is a green 4 with Minus 2; s stands for Swap, and p for Push.",
];
export const KEYS = [
  ["A S D", "pick a tile"],
  ["1–7", "drop it, or pick trays to swap"],
  ["← →", "move about"],
  ["Enter", "take the hint; or discard, draw or push out"],
  ["P", "pass"],
];

const [TRAYS, DISCARD, DRAW, PASS, SWAP, PUSH_OUT] = [7, 21, 24, 25, 26, 47];
const ALL_TRAYS = [...Array(TRAYS).keys()];
const PAIRS = ALL_TRAYS.flatMap((left) => ALL_TRAYS.slice(left + 1).map((right) => [left, right]));
const swapOf = (one, other) => SWAP + PAIRS.findIndex((pair) => pair.includes(one) && pair.includes(other));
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

  const trays = ALL_TRAYS.map((tray) => html("button", { class: "tray", "data-tray": tray, onclick: () => pickTray(tray) }));
  const slots = [0, 1, 2].map((at) => html("button", { class: "slot", "data-slot": at, onclick: () => pressSlot(at) }));
  const actionButtons = [
    ["discard", "Discard", () => DISCARD + slot],
    ["draw", "Draw", () => DRAW],
    ["push", "Push out", () => PUSH_OUT],
    ["pass", "Pass", () => PASS],
  ].map(([id, words, action]) => [html("button", { id, onclick: () => act(action()) }, words), action]);
  const [rivals, bag] = [html("div", { class: "rivals" }), html("span", { class: "bag" })];
  const own = html("div", { class: "seat own" }, html("b", {}, "You"), html("div", { class: "tiles" }, slots));
  const numbers = html("div", { class: "base", "aria-hidden": "true" }, ALL_TRAYS.map((tray) => html("i", {}, tray + 1)));
  const rack = html("div", { class: "trays", role: "group", "aria-label": "Trays" }, trays);
  const actions = html("div", { class: "actions" }, actionButtons.map(([button]) => button), bag);
  const side = html("div", { class: "side" }, rivals, own, actions);
  fill(root, html("div", { class: "uno-quatro" }, html("div", { class: "fit" }, html("div", { class: "rack" }, rack, numbers)), side));

  const isLegal = (action) => frame.legal.includes(action);
  const swapping = () => isLegal(SWAP);
  const usable = (at) => isLegal(DISCARD + at) || ALL_TRAYS.some((tray) => isLegal(TRAYS * at + tray));

  /** The action that a click on a tray would play now, if any. */
  function actionAt(tray) {
    if (!swapping()) return TRAYS * slot + tray;
    return firstTray === null || firstTray === tray ? null : swapOf(firstTray, tray);
  }

  /** The action that Enter plays, if any: the hint, or else the usual way to go on. Passing is that only when forced. */
  function enterAction() {
    if (suggested !== null) return suggested;
    return [DISCARD + slot, DRAW, PUSH_OUT].find(isLegal) ?? (frame.legal.length === 1 && isLegal(PASS) ? PASS : null);
  }

  function pickTile(at) {
    if (!frame.legal.length || at >= frame.scene.hands[frame.viewer].length) return;
    if (at !== slot) suggested = null;
    slot = at;
    showChoices();
    if (!usable(at) && frame.scene.phase === "place") say("That tile fits nowhere just now.");
  }

  /** A tile that is picked with Tab and Enter gives up the focus, so that the next Enter discards it. */
  function pressSlot(at) {
    pickTile(at);
    if (isLegal(DISCARD + at)) slots[at].blur();
  }

  function pickTray(tray) {
    if (!frame.legal.length || actionAt(tray) !== null) return act(actionAt(tray));
    firstTray = firstTray === tray ? null : tray;
    say(firstTray === null ? "" : `Tray ${tray + 1}, and which other?`);
    showChoices();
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
    // The seat comes first, since a narrow panel cuts off the end of a long name.
    const heading = (seat) => `Seat ${seat}: ${names[seat].replace(` (seat ${seat})`, "")}`;
    const panel = (seat) =>
      html(
        "div",
        { class: `seat ${acting(seat) ? "acting" : ""}`, title: names[seat] },
        html("b", {}, heading(seat)),
        html("div", { class: "tiles" }, scene.hands[seat].map(drawTile)),
      );
    fill(rivals, order.map(panel));
    own.hidden = viewer === null;
    own.classList.toggle("acting", acting(viewer));
    for (const [at, button] of slots.entries()) {
      const name = scene.hands[viewer]?.[at];
      fill(button, name && drawTile(name));
      button.disabled = !name;
      button.setAttribute("aria-label", (button.title = name ? `${tileWords(name)} (${name})` : "Empty slot"));
    }
    bag.textContent = `${scene.bag} in the bag`;
    showChoices();
  }

  /** Show what can be done with the tile or tray that is picked. */
  function showChoices() {
    for (const extra of root.querySelectorAll(".ghost, .badge")) extra.remove();
    for (const [tray, button] of trays.entries()) {
      const action = actionAt(tray);
      button.classList.toggle("legal", swapping() || isLegal(action));
      button.classList.toggle("lifted", swapping() && firstTray === tray);
      button.classList.toggle("suggested", suggested !== null && (suggested === action || (swapping() && !!PAIRS[suggested - SWAP]?.includes(tray))));
      button.tabIndex = button.matches(".legal") ? 0 : -1;
      if (!swapping() && isLegal(action))
        button.append(stacked(frame.scene.hands[frame.viewer][slot], frame.scene.trays[tray].length, "ghost"));
      button.append(badge(notes[action]));
    }
    for (const [at, button] of slots.entries()) {
      const picking = slots.some((_, each) => usable(each));
      button.setAttribute("aria-pressed", picking && at === slot);
      button.classList.toggle("idle", picking && !usable(at));
      const chances = [DISCARD + at, ...ALL_TRAYS.map((tray) => TRAYS * at + tray)].map((action) => notes[action]?.probability ?? 0);
      button.append(badge({ probability: chances.reduce((sum, chance) => sum + chance) }));
    }
    for (const [button, action] of actionButtons) {
      button.hidden = !isLegal(action());
      button.classList.toggle("primary", action() === enterAction());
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
    if (/^[asd]$/.test(name)) pickTile("asd".indexOf(name));
    else if (/^[1-7]$/.test(name)) pickTray(name - 1);
    else if (name === "p") act(PASS);
    else if (name === "escape" && firstTray !== null) pickTray(firstTray);
    else if (name === "enter" && enterAction() !== null) act(enterAction());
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
    [suggested, firstTray] = [action, null];
    document.activeElement.blur(); // Or Enter would press that control, and not take the hint.
    if (action < DRAW) slot = action < DISCARD ? Math.floor(action / TRAYS) : action - DISCARD;
    showChoices();
  }

  function annotate(next) {
    notes = next;
    if (frame) showChoices();
  }

  return { show, key, arrow, suggest, annotate };
}
