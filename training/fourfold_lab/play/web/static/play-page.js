// Draws the play page from its state, and passes on what the person does. It makes no request.
/** @import { Game, KeyHelp } from "./games.js" */
/** @import { PlaySetup, View } from "./messages.js" */
/** @import { Playing, PlayState } from "./play.js" */
import { AnalysisPanel, notesOf } from "./analysis.js";
import { byKeyboard, ignoreDoubleClicks, onKey } from "./input.js";
import { announce, byId, fill, html, say, showDetails, showHelp, toggle } from "./page.js";

const SEATS = ["first", "second", "third", "fourth"];

export class PlayPage {
  #controls;
  #board;
  #analysis;
  /** @type {Partial<PlayState>} */
  #drawn = {};

  /**
   * @param {PlaySetup} setup
   * @param {Game} game
   * @param {Playing} playing
   */
  constructor(setup, game, playing) {
    drawHeading(setup);
    showHelp(game.RULES, [...game.KEYS, ...pageKeys(setup)]);
    this.#controls = addControls(setup, playing);
    this.#board = game.board(byId("table"), (action) => playing.act(action));
    this.#analysis = new AnalysisPanel(setup);
    ignoreDoubleClicks("#table, button");
    onKey((name, event) => this.#takeKey(name, event));
  }

  /**
   * Draw what differs from the last state. The rest stays, with its scroll, its focus and any tile that is picked.
   * @param {PlayState} state
   * @returns {Promise<void>} It resolves once nothing moves on the board.
   */
  render(state) {
    const before = this.#drawn;
    this.#drawn = state;
    /** @param {(keyof PlayState)[]} names */
    const changed = (...names) => names.some((name) => state[name] !== before[name]);
    const { view } = state;
    let moving = Promise.resolve();

    this.#drawControls(state);
    if (changed("seat")) this.#controls.seat.value = state.seat;
    if (changed("message")) say(state.message.words, state.message.kind);
    if (!view) return moving;

    if (changed("view", "waiting")) drawStatus(state, view);
    if (changed("view")) {
      drawMoves(view);
      this.#drawTally(view);
      byId("table").dataset.revision = String(view.revision);
      moving = this.#board.show(view, state.animated);
    }
    if (changed("hint") && state.hint) this.#board.suggest(state.hint.action);
    if (changed("view", "analysing", "analysis")) {
      this.#board.annotate(notesOf(state.analysis));
      this.#analysis.draw(state, view);
    }
    // The analysis panel takes its room from the list of moves.
    if (changed("view", "analysing")) byId("log").scrollTop = byId("log").scrollHeight;
    return moving;
  }

  /** @param {PlayState} state */
  #drawControls(state) {
    const { again, retry, hint, undo, analyse } = this.#controls;
    again.classList.toggle("primary", state.view?.over ?? false);
    retry.hidden = !state.retry;
    retry.textContent = state.retry;
    hint.disabled = !state.view?.legal.length;
    undo.disabled = !state.view?.can_undo;
    analyse.checked = state.analysing;
    byId("table").ariaBusy = String(state.waiting);
  }

  /** @param {View} view */
  #drawTally(view) {
    const counts = Object.entries(view.tally).map(([result, count]) => html("span", {}, `${count} ${result}`));
    const separated = counts.flatMap((count) => [" · ", count]).slice(1);
    const anyFinished = Object.values(view.tally).some((count) => count > 0);
    fill(this.#controls.tally, anyFinished && separated);
  }

  /**
   * @param {string} name
   * @param {KeyboardEvent} event
   */
  #takeKey(name, event) {
    const { hint, undo, analyse, again } = this.#controls;
    const control = { h: hint, u: undo, i: analyse, n: again }[name];
    if (control) {
      if (!event.repeat) control.click();
      return true;
    }
    const { view } = this.#drawn;
    if (!view) return false;
    if (view.legal.length && !event.repeat && this.#board.key(name)) return true;
    return this.#board.arrow(name);
  }
}

/** @param {PlaySetup} setup */
function drawHeading(setup) {
  document.title = `${setup.title} · fourfold`;
  byId("title").textContent = setup.title;
  byId("subtitle").textContent = `${setup.variant} against ${setup.label}`.trim();
  byId("subtitle").title = setup.opponent;
  if (setup.label !== setup.opponent) showDetails([{ name: "Opponent", text: setup.opponent }]);
}

/** @param {PlaySetup} setup */
function pageKeys(setup) {
  /** @type {KeyHelp[]} */
  const keys = [["H", "hint"]];
  if (setup.solved) keys.push(["U", "undo"]);
  keys.push(["I", "analysis"], ["N", "new game"]);
  return keys;
}

/**
 * @param {PlaySetup} setup
 * @param {Playing} playing
 */
function addControls(setup, playing) {
  const seats = SEATS.slice(0, setup.players).map((word, seat) => html("option", { value: seat }, `Play ${word}`));
  const anySeat = html("option", { value: "random" }, "Random seat");
  const seat = html("select", { id: "seat", "aria-label": "Your seat" }, seats, anySeat);
  seat.addEventListener("change", () => playing.changeSeat(seat.value, { byKeyboard: byKeyboard(seat) }));
  const again = html("button", { id: "new" }, "New game");
  again.addEventListener("click", () => {
    again.blur(); // Or Enter, which plays moves, would start yet another game.
    playing.newGame();
  });
  fill(byId("choices"), seat, again);

  const retry = html("button", { id: "retry", class: "primary", onclick: () => playing.tryAgain() });
  const hint = html("button", { id: "hint", onclick: () => playing.askHint() }, "Hint");
  const undo = html("button", { id: "undo", hidden: !setup.solved, onclick: () => playing.takeBack() }, "Undo");
  const analyse = toggle("analyse", "Analysis", (on) => playing.switchAnalysis(on));
  const tally = html("span", { id: "tally" });
  fill(byId("controls"), retry, hint, undo, analyse.label, tally);
  return { seat, again, retry, hint, undo, analyse: analyse.input, tally };
}

/**
 * @param {PlayState} state
 * @param {View} view
 */
function drawStatus({ closed, waiting }, view) {
  const agent = view.names[view.seat];
  if (view.over && view.winner === null) announce(view.status, "drawn");
  else if (view.over) announce(view.status, view.winner === view.viewer ? "won" : "lost");
  else if (closed) announce(waiting ? "Starting a new game" : "This game is closed");
  else if (view.legal.length) announce(view.status, "mine");
  else if (waiting) announce(`${agent} is thinking`, "thinking");
  else announce(`${agent} has not moved`);
}

/** @param {View} view */
function drawMoves(view) {
  const rows = view.log.map((step) => html("li", { class: step.mine && "mine" }, step.words));
  fill(byId("log"), rows);
  byId("legend").textContent = view.legend;
}
