// Playing: the page's state, and the requests that change it. The server holds the game, and play-page.js draws.
/** @import { Game } from "./games.js" */
/** @import { Hint, Opinion, PlaySetup, Verdicts, View } from "./messages.js" */
/** @import { MessageKind } from "./page.js" */
import { loadGame } from "./games.js";
import { celebrate, pause, reducedMotion } from "./motion.js";
import { PlayPage } from "./play-page.js";
import { api, BAD_REQUEST, messageOf, NOT_FOUND, OUTDATED, statusOf } from "./server.js";

/** @typedef {{ words: string, kind: MessageKind }} Message */

/**
 * What is known of the person's position so far.
 * @typedef {object} Analysis
 * @property {Opinion | null} opinion
 * @property {Verdicts} verdicts
 * @property {string} error
 */

/**
 * @typedef {object} PlayState
 * @property {string | null} key The server's name for this tab's game.
 * @property {View | null} view
 * @property {boolean} closed Whether the game in view has been left, or the server no longer has it.
 * @property {boolean} animated Whether the move that led to the view is shown in motion.
 * @property {boolean} waiting Whether the server or the agent has the next word.
 * @property {Message} message
 * @property {string} retry The words on the button that tries again. Without any, it is hidden.
 * @property {Hint | null} hint
 * @property {string} seat For the next game: a number, or "random".
 * @property {boolean} analysing
 * @property {Analysis} analysis
 */

const THINKING_MS = 450;
const REDUCED_THINKING_MS = 50;
const SOLVER_PAUSE_MS = 100;
const CLAIM_MS = 1000;
/** @type {Analysis} */
const NOTHING_KNOWN = { opinion: null, verdicts: {}, error: "" };

/** @param {PlaySetup} setup */
export async function startPlaying(setup) {
  const game = await loadGame(setup.game);
  // Another command may now be serving at this address; the stored choices are not for it.
  if (sessionStorage.getItem("setup") !== JSON.stringify(setup)) sessionStorage.clear();
  sessionStorage.setItem("setup", JSON.stringify(setup));
  await new Playing(setup, game).resume();
}

export class Playing {
  #setup;
  #page;
  /** @type {Readonly<PlayState>} */
  #state;
  /** These count the calls of `#run` and `#analyse`. Each takes over from the last, whose late answers are dropped. */
  #latestRun = 0;
  #latestAnalysis = 0;

  /**
   * @param {PlaySetup} setup
   * @param {Game} game
   */
  constructor(setup, game) {
    this.#setup = setup;
    this.#page = new PlayPage(setup, game, this);
    this.#state = {
      key: null,
      view: null,
      closed: false,
      animated: false,
      waiting: true,
      message: { words: "", kind: "" },
      retry: "",
      hint: null,
      seat: sessionStorage.getItem("seat") ?? String(setup.seat ?? "random"),
      analysing: sessionStorage.getItem("analysing") === "true",
      analysis: NOTHING_KNOWN,
    };
    this.#page.render(this.#state);
  }

  /** Go on with the game that this tab had before a reload, or start one. */
  async resume() {
    const key = sessionStorage.getItem("game");
    if (key && (await claim(key))) this.#update({ key });
    await this.#run(() => this.#reopen());
  }

  /** @param {number} action */
  act(action) {
    const { view, waiting } = this.#state;
    if (waiting || !view?.legal.length) return;
    const move = { action, revision: view.revision };
    this.#run(() => api("POST", `${this.#path}/act`, move), { animated: true });
  }

  takeBack() {
    this.#run(async () => {
      try {
        return await api("POST", `${this.#path}/undo${this.#seen}`, {});
      } catch (error) {
        // An earlier press, whose answer is dropped, may have taken back the last move.
        if (statusOf(error) === BAD_REQUEST) return this.#reopen();
        throw error;
      }
    });
  }

  tryAgain() {
    this.#run(async () => {
      await api("POST", "/api/record", {});
      return this.#reopen();
    });
  }

  newGame() {
    const { view, waiting } = this.#state;
    if (!view && waiting) return; // The game that is being fetched may have ended, and must be shown first.
    if (this.#underWay && !confirm("Leave this game and start another?")) return;
    this.#close();
    this.#run(() => this.#deal());
  }

  /**
   * @param {string} seat
   * @param {{ byKeyboard: boolean }} how
   */
  changeSeat(seat, { byKeyboard }) {
    sessionStorage.setItem("seat", seat);
    this.#update({ seat });
    // The arrow keys change a menu at every press, on the way to the seat that is wanted.
    if (byKeyboard || this.#underWay) this.#say("Your next game starts from that seat. N starts it.");
    else this.newGame();
  }

  async askHint() {
    const { view } = this.#state;
    this.#say("Looking for a good move…");
    try {
      /** @type {Hint} */
      const hint = await api("GET", `${this.#path}/hint${this.#seen}`);
      if (view === this.#state.view) this.#update({ hint, message: { words: hint.words, kind: "hint" } });
    } catch (error) {
      if (view === this.#state.view) this.#showFailure(error);
    }
  }

  /** @param {boolean} analysing */
  switchAnalysis(analysing) {
    sessionStorage.setItem("analysing", String(analysing));
    this.#update({ analysing, analysis: NOTHING_KNOWN });
    this.#analyse();
  }

  /**
   * This is the one way to change the state. The promise resolves once nothing moves on the board.
   * @param {Partial<PlayState>} changes
   */
  #update(changes) {
    this.#state = { ...this.#state, ...changes };
    return this.#page.render(this.#state);
  }

  /**
   * @param {string} words
   * @param {MessageKind} kind
   */
  #say(words, kind = "") {
    this.#update({ message: { words, kind } });
  }

  get #path() {
    return `/api/games/${this.#state.key}`;
  }

  /** The query that says what the page has shown. Undo and New game send it too, so neither passes over an ending. */
  get #seen() {
    const { view } = this.#state;
    return view ? `?revision=${view.revision}` : "";
  }

  get #underWay() {
    const { view, closed } = this.#state;
    return view !== null && !view.over && !closed && view.log.some((step) => step.mine);
  }

  /** Leave the last board in view, with nothing that can be done on it. */
  #close() {
    const { view } = this.#state;
    if (!view) return;
    const still = { ...view, legal: [], can_undo: false };
    this.#update({ view: still, closed: true, animated: false, hint: null, analysis: NOTHING_KNOWN });
    this.#analyse();
  }

  /**
   * Fetch a view and show it, then the agent's moves one by one until the person is to act.
   * @param {() => Promise<View>} fetchView
   */
  async #run(fetchView, { animated = false } = {}) {
    const thisRun = ++this.#latestRun;
    const current = () => thisRun === this.#latestRun;
    this.#update({ waiting: true, retry: "" });
    try {
      let view = await fetchView();
      while (current() && isAgentsTurn(view)) {
        await this.#show(view, animated);
        // The pause comes before the question, so that an undo or a new game during it leaves no answer to record.
        await pause(reducedMotion.matches ? REDUCED_THINKING_MS : THINKING_MS);
        const { revision } = view;
        // While the agent thinks, the server answers now and then with the same view.
        while (current() && view.revision === revision) view = await api("POST", `${this.#path}/reply`, { revision });
        animated = true;
      }
      if (!current()) return;
      await this.#show(view, animated);
      if (current() && animated && view.winner === view.viewer) celebrate();
    } catch (error) {
      if (!current()) return;
      if (statusOf(error) === OUTDATED) await this.#run(() => this.#reopen());
      else this.#showFailure(error);
    }
  }

  /**
   * @param {View} view
   * @param {boolean} animated
   */
  #show(view, animated) {
    const moving = this.#update({
      view,
      closed: false,
      animated,
      waiting: isAgentsTurn(view),
      message: news(view),
      retry: view.record_error ? "Retry saving" : "",
      hint: null,
      analysis: NOTHING_KNOWN,
    });
    this.#analyse();
    return moving;
  }

  /** @param {unknown} error */
  #showFailure(error) {
    if (statusOf(error) === NOT_FOUND) this.#close();
    this.#update({
      waiting: false,
      message: { words: messageOf(error), kind: "problem" },
      retry: retryWords(statusOf(error), this.#state.view),
    });
  }

  /**
   * Fetch this tab's game, or a new one if the server no longer has it.
   * @returns {Promise<View>}
   */
  async #reopen() {
    if (!this.#state.key) return this.#deal();
    try {
      return await api("GET", this.#path);
    } catch (error) {
      if (statusOf(error) === NOT_FOUND) return this.#deal();
      throw error;
    }
  }

  /** Close this tab's game, and open another. */
  async #deal() {
    const thisRun = this.#latestRun;
    if (this.#state.key) await api("DELETE", `${this.#path}${this.#seen}`);
    const { seat } = this.#state;
    /** @type {View & { key: string }} */
    const dealt = await api("POST", "/api/games", { seat: seat === "random" ? null : Number(seat) });
    if (thisRun === this.#latestRun) {
      sessionStorage.setItem("game", dealt.key);
      claim(dealt.key);
      this.#update({ key: dealt.key });
    } else {
      await api("DELETE", `/api/games/${dealt.key}`);
    }
    return dealt;
  }

  /** If analysis is on and the person is to act, fetch the agent's opinion, and the solver's verdicts as they come. */
  async #analyse() {
    const thisAnalysis = ++this.#latestAnalysis;
    const current = () => thisAnalysis === this.#latestAnalysis && !this.#state.analysis.error;
    if (!this.#state.analysing || !this.#state.view?.legal.length) return;
    const opinionPath = `${this.#path}/opinion${this.#seen}`;
    const verdictsPath = `${this.#path}/verdicts${this.#seen}`;

    /** @param {Partial<Analysis>} found */
    const learn = (found) => {
      if (current()) this.#update({ analysis: { ...this.#state.analysis, ...found } });
    };
    const askAgent = async () => {
      while (current() && !this.#state.analysis.opinion) learn({ opinion: await api("GET", opinionPath) });
    };
    const askSolver = async () => {
      while (this.#setup.solved && current()) {
        /** @type {{ verdicts: Verdicts }} */
        const { verdicts } = await api("GET", verdictsPath);
        learn({ verdicts });
        if (!Object.values(verdicts).includes(null)) return;
        await pause(SOLVER_PAUSE_MS);
      }
    };
    try {
      await Promise.all([askAgent(), askSolver()]);
    } catch (error) {
      if (statusOf(error) !== OUTDATED) learn({ error: messageOf(error) });
    }
  }
}

/** @param {View} view */
function isAgentsTurn(view) {
  return !view.over && view.legal.length === 0;
}

/**
 * Tell the agent's last two moves, unless a game could not be recorded.
 * @param {View} view
 * @returns {Message}
 */
function news(view) {
  if (view.record_error) return { words: view.record_error, kind: "problem" };
  const lastOwn = view.log.findLastIndex((step) => step.mine);
  const replies = view.log.slice(lastOwn + 1);
  const sentences = replies.slice(-2).map((step) => `${step.words}.`);
  return { words: [...sentences, view.notice].join(" ").trim(), kind: "" };
}

/**
 * Choose the words on the button that tries a failed request again. There are none if that cannot help.
 * @param {number | null} status
 * @param {View | null} view
 */
function retryWords(status, view) {
  const refusedMove = status === BAD_REQUEST && view !== null && view.legal.length > 0;
  if (refusedMove || status === NOT_FOUND) return "";
  return status === null ? "Reconnect" : "Try again";
}

/**
 * Hold a game for this tab. A duplicated tab inherits the key, fails here, and so starts a game of its own.
 * @param {string} key
 * @returns {Promise<boolean>}
 */
function claim(key) {
  if (!navigator.locks) return Promise.resolve(true);
  return new Promise((resolve) => {
    // The lock lasts until this promise settles, which is never.
    const hold = () => new Promise(() => resolve(true));
    navigator.locks.request(key, { signal: AbortSignal.timeout(CLAIM_MS) }, hold).catch(() => resolve(false));
  });
}
