// Draws the analysis: the agent's opinion of the person's position, and the solver's verdicts so far.
/** @import { Notes } from "./games.js" */
/** @import { Choice, Opinion, PlaySetup, Verdict, Verdicts, View } from "./messages.js" */
/** @import { Child } from "./page.js" */
/** @import { Analysis, PlayState } from "./play.js" */
import { byId, fill, html, percent, verdictWord } from "./page.js";

/**
 * Gather what the board shows on each action.
 * @param {Analysis} analysis
 */
export function notesOf({ opinion, verdicts }) {
  /** @type {Notes} */
  const notes = {};
  for (const [action, verdict] of Object.entries(verdicts)) notes[Number(action)] = { verdict };
  for (const { action, probability } of opinion?.choices ?? []) notes[action] = { ...notes[action], probability };
  return notes;
}

export class AnalysisPanel {
  #setup;
  #summary = html("div");
  /** It stays in the page, so that it keeps its scroll and the focus when verdicts arrive. */
  #list = html("ol", { tabindex: 0, "aria-label": "Your actions" });

  /** @param {PlaySetup} setup */
  constructor(setup) {
    this.#setup = setup;
    fill(byId("analysis"), html("h2", {}, "Analysis"), this.#summary, this.#list);
  }

  /**
   * @param {PlayState} state
   * @param {View} view
   */
  draw({ analysing, analysis }, view) {
    byId("analysis").hidden = !analysing;
    if (!analysing) return;
    if (view.over) this.#write([note("The game is over.")]);
    else if (!view.legal.length) this.#write([note("It continues on your turn.")]);
    else if (analysis.error) this.#write([note(analysis.error)]);
    else if (!analysis.opinion) this.#write([note(`Asking ${this.#setup.label}…`)]);
    else this.#drawOpinion(analysis.opinion, analysis.verdicts);
  }

  /**
   * @param {Opinion} opinion
   * @param {Verdicts} verdicts
   */
  #drawOpinion(opinion, verdicts) {
    const { solved } = this.#setup;
    const exact = solved ? " Win, draw and loss (W, D, L) are exact, under best play." : "";
    const value = opinion.value !== null && valueLine(opinion.value);
    const rows = opinion.choices.map((choice) => choiceRow(choice, solved && verdictTag(verdicts[choice.action])));
    this.#write([note(`${opinion.note}.${exact}`), value], rows);
  }

  /**
   * @param {Child[]} summary
   * @param {HTMLElement[]} rows
   */
  #write(summary, rows = []) {
    fill(this.#summary, summary);
    fill(this.#list, rows);
    this.#list.hidden = !rows.length;
  }
}

/** @param {string} words */
function note(words) {
  return html("p", { class: "note" }, words);
}

/**
 * @param {number} share
 * @param {"share" | "meter"} kind
 */
function bar(share, kind) {
  const level = html("i");
  level.style.width = `${100 * share}%`;
  return html("span", { class: kind }, level);
}

/** @param {number} value From -1 to 1. */
function valueLine(value) {
  const sign = value <= -0.005 ? "−" : "+"; // What rounds to zero gets no minus.
  const digits = html("b", {}, `${sign}${Math.abs(value).toFixed(2)}`);
  return html("p", { id: "value" }, "Value for you", bar((value + 1) / 2, "meter"), digits);
}

/**
 * @param {Choice} choice
 * @param {Child} tag
 */
function choiceRow({ words, probability }, tag) {
  return html("li", {}, bar(probability, "share"), html("span", {}, words), html("b", {}, percent(probability)), tag);
}

/** @param {Verdict | undefined} verdict */
function verdictTag(verdict) {
  const word = verdictWord(verdict);
  return html("b", { class: `verdict ${word}` }, word || "…");
}
