// What the play page, the replay page and the boards share. Text only ever enters the page as text.

export const byId = (id) => document.getElementById(id);
export const calm = matchMedia("(prefers-reduced-motion: reduce)");
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const VERDICTS = { 1: "win", 0: "draw", "-1": "loss" };

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

const present = (children) => children.flat().filter((child) => child !== false && child != null);
export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
export const fill = (node, ...children) => node.replaceChildren(...present(children));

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

export async function request(method, path, body) {
  const json = body && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, { method, ...json }).catch(() => {
    throw new Error("The server does not answer. Is fourfold still running?");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: `The server failed (${response.status}).` }));
  throw Object.assign(new Error(error), { status: response.status });
}

export const api = async (...args) => (await request(...args)).json();

/** Call `handle` with each plain key, in lower case. It returns whether it used the key. */
export function onKey(handle) {
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select, [type=range]")) return;
    if (handle(event.key.toLowerCase(), event)) event.preventDefault();
  });
}

/** Run an animation, unless the person wants none; the promise is kept either way. */
export function animate(node, keyframes, options) {
  if (!node || calm.matches) return Promise.resolve();
  return node.animate(keyframes, { fill: "backwards", ...options }).finished.catch(() => {});
}

export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

/** The small label on a cell, piece or tray: the agent's probability and the solver's verdict. */
export function badge(note) {
  if (!note) return null;
  const verdict = VERDICTS[note.verdict];
  const words = [verdict?.[0].toUpperCase(), note.probability >= 0.005 && percent(note.probability)].filter(Boolean);
  return words.length ? html("span", { class: `badge ${verdict ?? ""}` }, words.join(" ")) : null;
}

export function celebrate() {
  if (calm.matches) return;
  for (let count = 0; count < 70; count++) {
    const scrap = html("i", { class: `confetti paint-${"RGYB"[count % 4]}` });
    scrap.style.left = `${100 * Math.random()}%`;
    document.body.append(scrap);
    const end = `translate(${200 * Math.random() - 100}px, 105vh) rotate(${1440 * Math.random() - 720}deg)`;
    const timing = { duration: 1600 + 1400 * Math.random(), delay: 500 * Math.random(), easing: "ease-in" };
    animate(scrap, { transform: ["none", end] }, timing).then(() => scrap.remove());
  }
}
