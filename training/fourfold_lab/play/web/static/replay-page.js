// Draws the replay page from its state, and passes on what the person does. It makes no request.
/** @import { Board, KeyHelp } from "./games.js" */
/** @import { Replay, ReplaySetup, Review } from "./messages.js" */
/** @import { Loaded, Replaying, ReplayState } from "./replay.js" */
import { onKey } from "./input.js";
import { announce, byId, fill, html, say, showDetails, showHelp, toggle } from "./page.js";

const HELP_KEY = "replay-help-open";
/** @type {KeyHelp[]} */
const KEYS = [
  ["← →", "step back, forward"],
  ["Home End", "start, end"],
  ["Space", "play or pause"],
  ["M", "next mistake"],
  ["P N", "previous, next game"],
];

export class ReplayPage {
  #setup;
  #replaying;
  #menu;
  #controls;
  /** @type {Board | undefined} */
  #board;
  /** @type {Partial<ReplayState>} */
  #drawn = {};

  /**
   * @param {ReplaySetup} setup
   * @param {Replaying} replaying
   */
  constructor(setup, replaying) {
    document.title = `${setup.file} · fourfold`;
    this.#setup = setup;
    this.#replaying = replaying;
    this.#menu = addMenu(setup, replaying);
    this.#controls = addControls(replaying);
    addKeys(replaying);
    keepHelpOpen();
  }

  /**
   * Draw what differs from the last state. The rest stays, with its scroll, its focus and any text that is selected.
   * @param {ReplayState} state
   * @returns {Promise<void>} It resolves once nothing moves on the board.
   */
  render(state) {
    const before = this.#drawn;
    this.#drawn = state;
    /** @param {(keyof ReplayState)[]} names */
    const changed = (...names) => names.some((name) => state[name] !== before[name]);
    const { loaded, review } = state;
    const { step, animated } = state.place;
    let moving = Promise.resolve();

    if (changed("list")) this.#drawMenu(state.list);
    if (changed("list", "number")) this.#menu.games.value = String(state.number);
    if (changed("list", "number", "place")) writeAddress(state);
    if (changed("playing")) this.#controls.play.textContent = state.playing ? "Pause" : "Play";
    if (!loaded) {
      if (state.blank) this.#drawBlank(state.problem);
      return moving;
    }

    const { replay } = loaded;
    const mistake = review?.mistakes[step];
    if (changed("loaded")) this.#drawGame(loaded);
    this.#drawControls(state, replay);
    if (changed("place", "review", "problem")) drawWords(state, replay);
    if (changed("place", "review")) markMoves(step, review);
    if (changed("place") || mistake !== before.review?.mistakes[step]) drawDetails(replay, step, Boolean(mistake));
    if (changed("place") && this.#board) {
      scrollToMove(step);
      moving = this.#board.show(replay.frames[step], animated);
    }
    return moving;
  }

  /**
   * @param {Blob} contents
   * @param {string} name
   */
  download(contents, name) {
    html("a", { href: URL.createObjectURL(contents), download: name }).click();
  }

  /** @param {ReplayState["list"]} list */
  #drawMenu(list) {
    const setup = this.#setup;
    const heading = `${setup.headings[list]} in ${setup.file}`;
    byId("subtitle").textContent = heading;
    byId("subtitle").title = heading;
    this.#menu.losses.checked = list === "losses";
    const options = setup[list].map(({ number, summary }) =>
      html("option", { value: number }, `${number}. ${summary}`),
    );
    fill(this.#menu.games, options);
  }

  /**
   * Take away all that belongs to the game that was shown.
   * @param {string} problem
   */
  #drawBlank(problem) {
    for (const id of ["status", "table", "log", "legend", "details", "help-text"]) fill(byId(id));
    for (const control of Object.values(this.#controls)) control.disabled = true;
    byId("title").textContent = "Replay";
    this.#controls.slider.value = "0";
    this.#controls.mistake.hidden = true;
    say(problem, "problem");
  }

  /**
   * Draw what is the same at every step of a game.
   * @param {Loaded} loaded
   */
  #drawGame({ replay, game }) {
    this.#board = game.board(byId("table"), () => {});
    byId("title").textContent = replay.title;
    showHelp(game.RULES, KEYS);
    const moves = replay.frames.slice(1);
    const rows = moves.map(({ words }, index) => html("li", { onclick: () => this.#replaying.jump(index + 1) }, words));
    fill(byId("log"), rows);
  }

  /**
   * @param {ReplayState} state
   * @param {Replay} replay
   */
  #drawControls({ place, review, savingGif }, replay) {
    const { back, play, forward, slider, mistake, gif } = this.#controls;
    for (const control of [back, play, forward, slider]) control.disabled = false;
    slider.max = String(replay.frames.length - 1);
    slider.value = String(place.step);
    const found = Object.keys(review?.mistakes ?? {}).length;
    const more = review?.unjudged ? "…" : "";
    mistake.textContent = review ? `Next mistake (${found}${more})` : "Next mistake (…)";
    mistake.hidden = !replay.solved;
    mistake.disabled = found === 0;
    gif.disabled = savingGif;
  }
}

/**
 * @param {ReplaySetup} setup
 * @param {Replaying} replaying
 */
function addMenu(setup, replaying) {
  const losses = toggle("losses", "Losses only", (on) => replaying.chooseList(on ? "losses" : "games"));
  losses.input.disabled = setup.losses_only || !setup.losses.length;
  const games = html("select", { id: "games", "aria-label": "Game" });
  games.addEventListener("change", () => replaying.open(Number(games.value)));
  fill(byId("choices"), losses.label, games);
  return { losses: losses.input, games };
}

/** @param {Replaying} replaying */
function addControls(replaying) {
  const slider = html("input", { type: "range", "aria-label": "Step" });
  slider.addEventListener("input", () => replaying.jump(Number(slider.value)));
  const controls = {
    back: button({ id: "back", words: "‹", label: "Step back" }, () => replaying.stepOnce(-1)),
    play: button({ id: "play", words: "Play", label: "Play or pause" }, () => replaying.playOrPause()),
    forward: button({ id: "forward", words: "›", label: "Step forward" }, () => replaying.stepOnce(1)),
    slider,
    mistake: button({ id: "mistake", words: "Next mistake", label: "Next mistake" }, () => replaying.nextMistake()),
    gif: button({ id: "gif", words: "GIF", label: "Save as a GIF" }, () => replaying.saveGif()),
  };
  fill(byId("controls"), Object.values(controls));
  return controls;
}

/**
 * @param {{ id: string, words: string, label: string }} names
 * @param {() => void} onclick
 */
function button({ id, words, label }, onclick) {
  return html("button", { id, "aria-label": label, title: label, onclick }, words);
}

/** @param {Replaying} replaying */
function addKeys(replaying) {
  /** @type {Record<string, () => void>} */
  const commands = {
    arrowleft: () => replaying.stepOnce(-1),
    arrowright: () => replaying.stepOnce(1),
    home: () => replaying.jump(0),
    end: () => replaying.jump(Infinity),
    " ": () => replaying.playOrPause(),
    m: () => replaying.nextMistake(),
    n: () => replaying.openNeighbour(1),
    p: () => replaying.openNeighbour(-1),
  };
  onKey((name) => {
    commands[name]?.();
    return name in commands;
  });
}

/** Whether the rules are unfolded is nothing to link to, so the tab remembers it, and not the address. */
function keepHelpOpen() {
  const help = byId("help");
  help.toggleAttribute("open", sessionStorage.getItem(HELP_KEY) === "true");
  help.addEventListener("toggle", () => sessionStorage.setItem(HELP_KEY, String(help.hasAttribute("open"))));
}

/** @param {ReplayState} state */
function writeAddress({ number, place, list }) {
  const filter = list === "losses" ? "-losses" : "";
  history.replaceState(null, "", `#${number}.${place.step}${filter}`);
}

/**
 * @param {ReplayState} state
 * @param {Replay} replay
 */
function drawWords({ place, review, problem }, replay) {
  const frame = replay.frames[place.step];
  const mistake = review?.mistakes[place.step];
  announce(`${place.step}/${replay.frames.length - 1} · ${frame.words}`);
  if (problem) say(problem, "problem");
  else if (mistake) say(frame.over ? `${mistake} ${frame.status}` : mistake, "problem");
  else say(frame.status, frame.over ? "hint" : "");
  byId("legend").textContent = frame.legend;
}

/**
 * Mark the current move and the mistakes. The rows stay in place, so the list keeps its scroll when verdicts arrive.
 * @param {number} currentStep
 * @param {Review | null} review
 */
function markMoves(currentStep, review) {
  for (const [index, row] of byId("log").querySelectorAll("li").entries()) {
    const step = index + 1;
    const mistake = review?.mistakes[step] ?? "";
    row.classList.toggle("mistake", mistake !== "");
    row.title = mistake;
    row.ariaCurrent = step === currentStep ? "step" : null;
  }
}

/** @param {number} step */
function scrollToMove(step) {
  const log = byId("log");
  const rowTop = step === 0 ? 0 : log.querySelectorAll("li")[step - 1].offsetTop;
  log.scrollTop = rowTop - log.clientHeight / 2;
}

/**
 * @param {Replay} replay
 * @param {number} step
 * @param {boolean} isMistake
 */
function drawDetails(replay, step, isMistake) {
  const frame = replay.frames[step];
  // The better move is in the position before the mistake.
  const solving = isMistake
    ? { name: "Solve it, before the mistake", text: replay.frames[step - 1].command }
    : { name: "Solve it", text: frame.command };
  const seats = replay.agents.map((agent, seat) => ({ name: `Seat ${seat}`, text: agent }));
  showDetails([{ name: "Fault", text: frame.fault }, { name: "Position", text: frame.position }, solving, ...seats]);
}
