// The elements that the play page, the replay page and the boards share. Text only ever enters the page as text.
/** @import { KeyHelp, Note } from "./games.js" */
/** @import { Verdict } from "./messages.js" */

/**
 * A function listens for the event that its name gives, as in `onclick`. False and null leave an attribute out.
 * @typedef {Record<string, string | number | boolean | null | ((event: Event) => unknown)>} Attributes
 */

/** @typedef {Node | string | false | null | undefined} Child The last three are left out. */

/** @typedef {(Child | Child[])[]} Children */

/** @typedef {"" | "hint" | "problem"} MessageKind */

/** A smaller share would be rounded to 0%. */
const LEAST_SHOWN_SHARE = 0.005;

/** @param {string} id */
export function byId(id) {
  const node = document.getElementById(id);
  if (!node) throw new Error(`The page has no #${id}.`);
  return node;
}

/** @param {Children} children */
const present = (children) => children.flat().filter((child) => child !== false && child != null);

/**
 * @template {Element} Made
 * @param {Made} node
 * @param {Attributes} attributes
 * @param {Children} children
 */
function populate(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (value === true) node.setAttribute(name, "");
    else if (value !== false && value !== null) node.setAttribute(name, String(value));
  }
  node.append(...present(children));
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Children} children
 */
export function html(tag, attributes = {}, ...children) {
  return populate(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Children} children
 */
export function svg(tag, attributes = {}, ...children) {
  return populate(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {Element} node
 * @param {Children} children
 */
export function fill(node, ...children) {
  node.replaceChildren(...present(children));
}

/**
 * Keep a node's greatest height so far in `--grown`, so that it can fit any words without the board jumping.
 * @param {HTMLElement} node
 */
export function neverShrink(node) {
  const observer = new ResizeObserver(() => {
    const height = Math.floor(node.getBoundingClientRect().height);
    node.style.setProperty("--grown", `${height}px`);
  });
  observer.observe(node);
  node.classList.add("grows");
  return node;
}

addEventListener("resize", () => {
  for (const node of document.querySelectorAll(".grows")) {
    if (node instanceof HTMLElement) node.style.removeProperty("--grown");
  }
});

/**
 * Make a switch. Its label holds it, and goes into the page.
 * @param {string} id
 * @param {string} words
 * @param {(on: boolean) => void} onSwitch
 */
export function toggle(id, words, onSwitch) {
  const input = html("input", { type: "checkbox", role: "switch", id });
  input.addEventListener("change", () => onSwitch(input.checked));
  return { input, label: html("label", { class: "switch" }, input, words) };
}

/**
 * Write the large line above the table.
 * @param {string} words
 * @param {"" | "mine" | "thinking" | "won" | "drawn" | "lost"} kind
 */
export function announce(words, kind = "") {
  // A screen reader reads the line out whenever it is written.
  if (byId("status").textContent !== words) byId("status").textContent = words;
  byId("status").className = kind;
}

/**
 * Write the small line above the table.
 * @param {string} words
 * @param {MessageKind} kind
 */
export function say(words, kind = "") {
  byId("message").textContent = words;
  byId("message").className = kind;
}

/**
 * @param {string[]} rules
 * @param {KeyHelp[]} keys
 */
export function showHelp(rules, keys) {
  const paragraphs = rules.map((rule) => html("p", {}, rule));
  const rows = keys.flatMap(([names, meaning]) => {
    const caps = names.split(" ").map((name) => html("kbd", {}, name));
    return [html("dt", {}, caps), html("dd", {}, meaning)];
  });
  fill(byId("help-text"), paragraphs, html("dl", {}, rows));
}

/**
 * Fill the card of texts that are too long for the rest of the page. One click selects a text, for copying.
 * @param {{ name: string, text: string | null }[]} details Those without a text are left out.
 */
export function showDetails(details) {
  const given = details.filter(({ text }) => text);
  const rows = given.flatMap(({ name, text }) => [html("dt", {}, name), html("dd", {}, text)]);
  fill(byId("details"), html("dl", {}, rows));
}

/**
 * Only 0 and 1 themselves print as 0% and 100%.
 * @param {number} share
 */
export function percent(share) {
  const rounded = Math.round(100 * share);
  if (rounded === 0 && share > 0) return "<1%";
  if (rounded === 100 && share < 1) return ">99%";
  return `${rounded}%`;
}

/**
 * Return the word for a verdict, which is its class in the style sheet too. It is empty until there is one.
 * @param {Verdict | undefined} verdict
 */
export function verdictWord(verdict) {
  if (verdict === 1) return "win";
  if (verdict === 0) return "draw";
  if (verdict === -1) return "loss";
  return "";
}

/**
 * Make the small label on a cell, piece or tray: the solver's verdict and the agent's probability.
 * @param {Note} note
 */
export function badge({ verdict, probability = 0 } = {}) {
  const word = verdictWord(verdict);
  const letter = word !== "" && html("b", {}, word[0].toUpperCase());
  const share = probability >= LEAST_SHOWN_SHARE && html("i", {}, percent(probability));
  if (!letter && !share) return "";
  const gap = letter && share && " ";
  return html("span", { class: `badge ${word}` }, letter, gap, share);
}
