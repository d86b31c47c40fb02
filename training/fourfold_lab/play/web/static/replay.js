// Replaying: the page's state, and the requests that change it. replay-page.js draws.
/** @import { Game } from "./games.js" */
/** @import { ListedGame, Replay, ReplaySetup, Review } from "./messages.js" */
import { loadGame } from "./games.js";
import { pause } from "./motion.js";
import { ReplayPage } from "./replay-page.js";
import { api, messageOf, request } from "./server.js";

/** @typedef {{ replay: Replay, game: Game }} Loaded A recorded game, and the script that draws it. */

/**
 * @typedef {object} ReplayState
 * @property {"games" | "losses"} list What the menu holds.
 * @property {number} number The chosen game.
 * @property {Loaded | null} loaded It is null until the chosen game has come.
 * @property {boolean} blank Whether the last game is taken away while none is loaded.
 * @property {{ step: number, animated: boolean }} place Each jump makes a new one, even to the same step.
 * @property {Review | null} review It is null until the solver first answers.
 * @property {boolean} playing Whether the steps follow by themselves.
 * @property {boolean} savingGif
 * @property {string} problem
 */

const STEP_MS = 700;
const MISTAKE_MS = 3 * STEP_MS;
/** A slow answer must not leave the last game under the new one's name. A quick one should not flicker. */
const BLANK_AFTER_MS = 300;
/** The address ends in the game, the step and the list, so that a reload or a link comes back to them. */
const ADDRESS = /^#(?<game>\d{1,9})(?:\.(?<step>\d+))?(?<losses>-losses)?/;

/** @param {ReplaySetup} setup */
export async function startReplaying(setup) {
  const replaying = new Replaying(setup);
  addEventListener("hashchange", () => replaying.openAddress());
  await replaying.openAddress();
}

export class Replaying {
  #setup;
  #page;
  /** @type {Readonly<ReplayState>} */
  #state;
  /** These count the calls of `open` and `#autoplay`. Each takes over from the last, which then stops. */
  #latestOpen = 0;
  #latestAutoplay = 0;

  /** @param {ReplaySetup} setup */
  constructor(setup) {
    this.#setup = setup;
    this.#page = new ReplayPage(setup, this);
    this.#state = {
      list: setup.losses_only ? "losses" : "games",
      number: setup.start,
      loaded: null,
      blank: false,
      place: { step: setup.step, animated: false },
      review: null,
      playing: false,
      savingGif: false,
      problem: "",
    };
  }

  /** Open the game, step and list that the address names. If only the other list holds that game, take that. */
  openAddress() {
    const { games, losses, losses_only, start, step } = this.#setup;
    const named = ADDRESS.exec(location.hash)?.groups;
    const number = named ? Number(named.game) : start;
    const firstStep = named ? Number(named.step ?? 0) : step;
    let onlyLosses = losses_only || (Boolean(named?.losses) && losses.length > 0);
    if (holds(games, number) !== holds(losses, number)) onlyLosses = holds(losses, number);
    return this.open(number, { step: firstStep, list: onlyLosses ? "losses" : "games" });
  }

  /** @param {number} number */
  async open(number, { step = 0, list = this.#state.list } = {}) {
    const thisOpen = ++this.#latestOpen;
    const current = () => thisOpen === this.#latestOpen;
    const place = { step, animated: false };
    this.#update({ list, number, place, loaded: null, review: null, playing: false, problem: "" });
    setTimeout(() => {
      if (current() && !this.#state.loaded) this.#update({ blank: true });
    }, BLANK_AFTER_MS);
    try {
      /** @type {Replay} */
      const replay = await api("GET", `/api/replays/${number}`);
      const game = await loadGame(replay.game);
      if (!current()) return;
      this.#update({ loaded: { replay, game }, blank: false, place: placeIn(replay, step, false) });
      let judging = replay.solved;
      while (judging) {
        /** @type {Review} */
        const review = await api("GET", `/api/replays/${number}/mistakes`);
        if (!current()) return;
        this.#update({ review });
        judging = review.unjudged > 0;
      }
    } catch (error) {
      if (current()) this.#update({ blank: !this.#state.loaded, problem: messageOf(error) });
    }
  }

  /** @param {1 | -1} direction */
  openNeighbour(direction) {
    const games = this.#setup[this.#state.list];
    const index = games.findIndex((game) => game.number === this.#state.number);
    const neighbour = games[index + direction];
    if (neighbour) this.open(neighbour.number);
  }

  /** @param {ReplayState["list"]} list */
  chooseList(list) {
    const games = this.#setup[list];
    if (holds(games, this.#state.number)) this.#update({ list });
    else this.open(games[0].number, { list });
  }

  /** @param {number} step It may lie before the start or after the end. */
  jump(step) {
    const animated = step === this.#step + 1 && step <= this.#lastStep;
    this.#update({ playing: false });
    this.#show(step, animated);
  }

  /** @param {1 | -1} direction */
  stepOnce(direction) {
    this.jump(this.#step + direction);
  }

  nextMistake() {
    const steps = Object.keys(this.#state.review?.mistakes ?? {}).map(Number);
    if (steps.length) this.jump(steps.find((step) => step > this.#step) ?? steps[0]);
  }

  playOrPause() {
    if (this.#state.playing) this.#update({ playing: false });
    else if (this.#state.loaded) this.#autoplay();
  }

  async saveGif() {
    const { number } = this.#state;
    this.#update({ savingGif: true });
    try {
      const response = await request("GET", `/api/replays/${number}/gif`);
      this.#page.download(await response.blob(), `game-${number}.gif`);
    } catch (error) {
      this.#update({ problem: messageOf(error) });
    }
    this.#update({ savingGif: false });
  }

  /**
   * This is the one way to change the state. The promise resolves once nothing moves on the board.
   * @param {Partial<ReplayState>} changes
   */
  #update(changes) {
    this.#state = { ...this.#state, ...changes };
    return this.#page.render(this.#state);
  }

  get #step() {
    return this.#state.place.step;
  }

  get #lastStep() {
    const { loaded } = this.#state;
    return loaded ? loaded.replay.frames.length - 1 : 0;
  }

  /**
   * @param {number} step
   * @param {boolean} animated
   */
  async #show(step, animated) {
    const { loaded } = this.#state;
    if (loaded) await this.#update({ place: placeIn(loaded.replay, step, animated), problem: "" });
  }

  async #autoplay() {
    const thisAutoplay = ++this.#latestAutoplay;
    const current = () => thisAutoplay === this.#latestAutoplay && this.#state.playing;
    this.#update({ playing: true });
    if (this.#step === this.#lastStep) this.#show(0, false);
    while (current() && this.#step < this.#lastStep) {
      await this.#show(this.#step + 1, true);
      await pause(this.#state.review?.mistakes[this.#step] ? MISTAKE_MS : STEP_MS);
    }
    if (current()) this.#update({ playing: false });
  }
}

/**
 * @param {ListedGame[]} games
 * @param {number} number
 */
function holds(games, number) {
  return games.some((game) => game.number === number);
}

/**
 * Return the place in a game that is nearest to `step`.
 * @param {Replay} replay
 * @param {number} step
 * @param {boolean} animated
 */
function placeIn(replay, step, animated) {
  const last = replay.frames.length - 1;
  return { step: Math.max(0, Math.min(step, last)), animated };
}
