// What the play page, the replay page and the boards share. Text only ever enters the page as text.

export const byId = (id) => document.getElementById(id);
export const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const VERDICTS = { 1: "win", 0: "draw", "-1": "loss" };
const [DOUBLE_CLICK_MS, DOUBLE_CLICK_PIXELS] = [400, 16];
function populate(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

const present = (children) => children.flat().filter((child) => child !== false && child != null);
export const html = (tag, attributes = {}, ...children) => populate(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  populate(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
export const fill = (node, ...children) => node.replaceChildren(...present(children));

/** Keep a node's greatest height so far in `--grown`, so that it can fit any words without the board jumping to and fro. */
export function neverShrink(node) {
  new ResizeObserver(() => node.style.setProperty("--grown", `${Math.floor(node.getBoundingClientRect().height)}px`)).observe(node);
  node.classList.add("grows");
  return node;
}
addEventListener("resize", () => document.querySelectorAll(".grows").forEach((node) => node.style.removeProperty("--grown")));

export function toggle(id, words, onchange) {
  const input = html("input", { type: "checkbox", role: "switch", id, onchange });
  return [html("label", { class: "switch" }, input, words), input];
}

export function say(words = "", kind = "") {
  byId("message").textContent = words;
  byId("message").className = kind;
}

export function announce(words, kind = "") {
  byId("status").textContent = words;
  byId("status").className = kind;
}

export function showHelp(rules, keys) {
  const rows = keys.map(([names, meaning]) => [
    html("dt", {}, names.split(" ").map((name) => html("kbd", {}, name))),
    html("dd", {}, meaning),
  ]);
  fill(byId("help-text"), rules.map((rule) => html("p", {}, rule)), html("dl", {}, ...rows));
}

/** Fill the card of texts that are too long for the rest of the page. One click selects a text, for copying. */
export function showDetails(rows) {
  const entries = rows.filter(([, text]) => text).map(([name, text]) => [html("dt", {}, name), html("dd", {}, text)]);
  fill(byId("details"), html("dl", {}, ...entries));
}

const styleSheets = {};

/** Load a game's script and style sheet. */
export async function loadGame(name) {
  styleSheets[name] ??= new Promise((done) =>
    document.head.append(html("link", { rel: "stylesheet", href: `/static/${name}.css`, onload: done, onerror: done })),
  );
  return (await Promise.all([import(`./${name}.js`), styleSheets[name]]))[0];
}

let server;

export async function request(method, path, body) {
  const json = body && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, { method, ...json }).catch(() => {
    throw new Error("The server does not answer. Is fourfold still running?");
  });
  const answering = response.headers.get("Fourfold-Server");
  server ??= answering;
  if (answering && answering !== server) throw new Error("Another fourfold command now serves this address. Reload the page.");
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: `The server failed (${response.status}).` }));
  throw Object.assign(new Error(error), { status: response.status });
}

export const api = async (...args) => (await request(...args)).json();

let lastTypedIn;
document.addEventListener("keydown", (event) => (lastTypedIn = event.target), { capture: true });
document.addEventListener("pointerdown", () => (lastTypedIn = null), { capture: true });
/** Whether a control was last used with a key, and not with the mouse or a finger. */
export const byKeyboard = (control) => control === lastTypedIn;

/** Call `handle` with each plain key, in lower case, unless the focused control needs it. It returns whether it used the key. */
export function onKey(handle) {
  const ownKeys = { "select, ol": ["ArrowUp", "ArrowDown"], "select, button, summary, [type=checkbox]": [" ", "Enter"] };
  document.addEventListener("keydown", (event) => {
    const taken = Object.entries(ownKeys).some(([controls, keys]) => event.target.matches(controls) && keys.includes(event.key));
    if (taken || event.ctrlKey || event.metaKey || event.altKey) return;
    if (!handle(event.key.toLowerCase(), event)) return;
    event.preventDefault();
    // After a letter or a digit the next Enter or Space is for the game, and not for a control beside it.
    if (event.key.length === 1 && !event.target.closest("#table, ol")) event.target.blur();
  });
  // A clicked control gives up the focus, or Space and Enter would press it again.
  document.addEventListener("click", (event) => event.detail && !event.target.closest("select") && document.activeElement.blur());
  document.addEventListener("change", (event) => byKeyboard(event.target) || event.target.blur());
}

/** Drop the later clicks of a double click or tap on what `selector` matches: they would make or undo another move. */
export function ignoreDoubleClicks(selector) {
  let first;
  function onClick(event) {
    if (!event.detail) return; // The keyboard made it.
    const soon = first && (event.detail > 1 || event.timeStamp - first.timeStamp < DOUBLE_CLICK_MS);
    const near = first && Math.hypot(event.x - first.x, event.y - first.y) < DOUBLE_CLICK_PIXELS;
    if (!(soon && near && event.target.closest(selector))) first = event;
    else {
      event.stopPropagation();
      document.activeElement.blur();
    }
  }
  document.addEventListener("click", onClick, { capture: true });
}

/** Run an animation, unless the person asked for reduced motion. The promise resolves either way. */
export function animate(node, keyframes, options) {
  if (!node || reducedMotion.matches) return Promise.resolve();
  return node.animate(keyframes, { fill: "backwards", ...options }).finished.catch(() => {});
}

/** Only 0 and 1 themselves print as 0% and 100%. */
export function percent(share) {
  const rounded = Math.round(100 * share);
  return rounded === 0 && share > 0 ? "<1%" : rounded === 100 && share < 1 ? ">99%" : `${rounded}%`;
}

/** The small label on a cell, piece or tray: the solver's verdict and the agent's probability. */
export function badge({ verdict, probability } = {}) {
  const word = VERDICTS[verdict];
  const letter = word && html("b", {}, word[0].toUpperCase());
  const share = probability >= 0.005 && html("i", {}, percent(probability));
  return letter || share ? html("span", { class: `badge ${word ?? ""}` }, letter, letter && share && " ", share) : "";
}

export function celebrate() {
  if (reducedMotion.matches) return;
  for (let count = 0; count < 70; count++) {
    const scrap = html("i", { class: `confetti paint-${"RGYB"[count % 4]}` });
    scrap.style.left = `${100 * Math.random()}%`;
    document.body.append(scrap);
    const end = `translate(${200 * Math.random() - 100}px, 105vh) rotate(${1440 * Math.random() - 720}deg)`;
    const timing = { duration: 1600 + 1400 * Math.random(), delay: 500 * Math.random(), easing: "ease-in" };
    animate(scrap, { transform: ["none", end] }, timing).then(() => scrap.remove());
  }
}
