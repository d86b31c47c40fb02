// What the pages ask of a game's script, and how it is loaded.
/** @import { Frame, Verdict } from "./messages.js" */
import { html } from "./page.js";

/** @typedef {{ verdict?: Verdict, probability?: number }} Note What analysis says of one action. */

/** @typedef {Record<number, Note>} Notes By action. */

/** @typedef {[keys: string, meaning: string]} KeyHelp Spaces separate the keys. */

/**
 * @template [Scene=unknown]
 * @template [Motion=unknown]
 * @typedef {object} Board
 * @property {(frame: Frame<Scene, Motion>, animated: boolean) => Promise<void>} show Resolves once nothing moves.
 * @property {(name: string) => boolean} key Take a key on the person's turn, and tell whether it was used.
 * @property {(name: string) => boolean} arrow Move the focus if the key is an arrow, and tell whether it was used.
 * @property {(action: number) => void} suggest Mark a hint.
 * @property {(notes: Notes) => void} annotate
 */

/**
 * What a game's script exports.
 * @typedef {object} Game
 * @property {string[]} RULES
 * @property {KeyHelp[]} KEYS
 * @property {(root: HTMLElement, act: (action: number) => void) => Board} board Build the table in `root`.
 */

/** @type {Record<string, Promise<unknown>>} */
const styleSheets = {};

/**
 * Load a game's script and style sheet.
 * @param {string} name
 * @returns {Promise<Game>}
 */
export async function loadGame(name) {
  styleSheets[name] ??= new Promise((done) => {
    document.head.append(html("link", { rel: "stylesheet", href: `/static/${name}.css`, onload: done, onerror: done }));
  });
  const [game] = await Promise.all([import(`./${name}.js`), styleSheets[name]]);
  return game;
}
