// Replaying. The address holds the game and the step, so that a reload or a link comes back to them.
import { announce, api, byId, fill, html, loadGame, onKey, pause, request, say, showDetails, showHelp, toggle } from "./page.js";

const STEP_MS = 700;
const KEYS = [
  ["← →", "step back, forward"],
  ["Home End", "start, end"],
  ["Space", "play or pause"],
  ["M", "next mistake"],
  ["P N", "previous, next game"],
];

export async function start(setup) {
  let replay, board, number, playing;
  let step = 0;
  let mistakes = {};

  const button = (id, words, label, onclick) => html("button", { id, "aria-label": label, title: label, onclick }, words);
  const chooser = html("select", { id: "games", "aria-label": "Game", onchange: () => open(Number(chooser.value)) });
  const [lossesLabel, losses] = toggle("losses", "Losses only", filter);
  const slider = html("input", { type: "range", "aria-label": "Step", oninput: () => jump(Number(slider.value)) });
  const play = button("play", "Play", "Play or pause", autoplay);
  const mistake = button("mistake", "Next mistake", "Next mistake", nextMistake);
  const gif = button("gif", "GIF", "Save as a GIF", saveGif);
  const controls = [button("back", "‹", "Step back", () => jump(step - 1)), play, button("forward", "›", "Step forward", () => jump(step + 1)), slider, mistake, gif];
  const last = () => replay.frames.length - 1;

  document.title = `${setup.file} · fourfold`;
  losses.checked = setup.losses_only;
  losses.disabled = setup.losses_only || !setup.losses.length;
  fill(byId("choices"), lossesLabel, chooser);
  fill(byId("controls"), controls);
  addEventListener("hashchange", openAddress);
  onKey((name) => {
    const command = {
      arrowleft: () => jump(step - 1),
      arrowright: () => jump(step + 1),
      home: () => jump(0),
      end: () => jump(Infinity),
      " ": autoplay,
      m: nextMistake,
      n: () => openNeighbour(1),
      p: () => openNeighbour(-1),
    }[name];
    command?.();
    return command;
  });

  /** Fill the menu, and say what it lists. */
  function list() {
    const kind = losses.checked ? "losses" : "games";
    byId("subtitle").textContent = byId("subtitle").title = `${setup.headings[kind]} in ${setup.file}`;
    fill(chooser, setup[kind].map((game) => html("option", { value: game.number }, `${game.number}. ${game.summary}`)));
    chooser.value = number;
  }

  function filter() {
    list();
    if (!chooser.value) open(Number(chooser.options[0].value));
  }

  function openNeighbour(direction) {
    const option = chooser.options[chooser.selectedIndex + direction];
    if (option) open(Number(option.value));
  }

  /** Open the game and step that the address names, in whichever list holds that game. */
  function openAddress() {
    const [, game, at = 0] = /^#(\d{1,9})(?:\.(\d+))?/.exec(location.hash) ?? [null, setup.start, setup.step];
    const holds = (games) => games.some((each) => each.number === Number(game));
    if (holds(setup.games) !== holds(setup.losses)) losses.checked = holds(setup.losses);
    list();
    return open(Number(game), Number(at));
  }

  /** Take away all that belongs to the game that was shown. */
  function clear() {
    for (const id of ["status", "table", "log", "legend", "details", "help-text"]) fill(byId(id));
    for (const control of controls) control.disabled = true;
    byId("title").textContent = "Replay";
    slider.value = 0;
    mistake.hidden = true;
  }

  async function open(wanted, firstStep = 0) {
    stop();
    chooser.value = number = wanted;
    history.replaceState(null, "", `#${number}.${firstStep}`);
    [replay, mistakes] = [null, {}];
    // A slow answer must not leave the last game under the new one's name. A quick one should not flicker.
    setTimeout(() => wanted === number && !replay && clear(), 300);
    try {
      const loaded = await api("GET", `/api/replays/${wanted}`);
      const game = await loadGame(loaded.game);
      if (wanted !== number) return;
      [replay, board] = [loaded, game.board(byId("table"), () => {})];
      byId("title").textContent = replay.title;
      showHelp(game.RULES, KEYS);
      for (const control of controls) control.disabled = false;
      slider.max = last();
      mistake.hidden = !replay.solved;
      mistake.textContent = "Next mistake (…)";
      fill(byId("log"), replay.frames.slice(1).map(({ words }, index) => html("li", { onclick: () => jump(index + 1) }, words)));
      show(firstStep, false);
      let unjudged = replay.solved;
      while (unjudged && replay === loaded) {
        const review = await api("GET", `/api/replays/${wanted}/mistakes`);
        if (replay !== loaded) return;
        const known = mistakes[step];
        ({ mistakes, unjudged } = review);
        if (mistakes[step] && !known) showPosition();
        mistake.textContent = `Next mistake (${Object.keys(mistakes).length}${unjudged ? "…" : ""})`;
        describeStep();
      }
    } catch (error) {
      if (wanted !== number) return;
      if (!replay) clear();
      say(error.message, "problem");
    }
  }

  function show(wanted, animated) {
    slider.value = step = Math.max(0, Math.min(wanted, last()));
    history.replaceState(null, "", `#${number}.${step}`);
    describeStep();
    showPosition();
    byId("legend").textContent = replay.frames[step].legend;
    const log = byId("log");
    log.scrollTop = (log.children[step - 1]?.offsetTop ?? 0) - log.clientHeight / 2;
    return board.show(replay.frames[step], animated);
  }

  function showPosition() {
    // The better move is in the position before the mistake.
    const [name, solved] = mistakes[step] ? ["Solve it, before the mistake", step - 1] : ["Solve it", step];
    const seats = replay.agents.map((agent, seat) => [`Seat ${seat}`, agent]);
    showDetails([["Position", replay.frames[step].position], [name, replay.frames[solved].command], ...seats]);
  }

  /** This runs again whenever verdicts arrive, so it leaves the rows of the list in place. */
  function describeStep() {
    const frame = replay.frames[step];
    announce(`${step}/${last()} · ${frame.words}`);
    if (mistakes[step]) say([mistakes[step], frame.over ? frame.status : ""].join(" "), "problem");
    else say(frame.status, frame.over ? "hint" : "");
    mistake.disabled = !Object.keys(mistakes).length;
    for (const [index, row] of [...byId("log").children].entries()) {
      row.classList.toggle("mistake", index + 1 in mistakes);
      row.title = mistakes[index + 1] ?? "";
      row.ariaCurrent = index + 1 === step ? "step" : null;
    }
  }

  function jump(wanted) {
    stop();
    if (replay) show(wanted, wanted === step + 1 && wanted <= last());
  }

  function nextMistake() {
    const steps = Object.keys(mistakes).map(Number);
    if (steps.length) jump(steps.find((each) => each > step) ?? steps[0]);
  }

  function stop() {
    playing = null;
    play.textContent = "Play";
  }

  async function autoplay() {
    if (playing || !replay) return stop();
    const mine = (playing = {});
    play.textContent = "Pause";
    if (step === last()) show(0, false);
    while (playing === mine && step < last()) {
      await show(step + 1, true);
      await pause(mistakes[step] ? 3 * STEP_MS : STEP_MS);
    }
    if (playing === mine) stop();
  }

  async function saveGif() {
    const download = `game-${number}.gif`;
    gif.disabled = true;
    try {
      const href = URL.createObjectURL(await (await request("GET", `/api/replays/${number}/gif`)).blob());
      html("a", { href, download }).click();
    } catch (error) {
      say(error.message, "problem");
    }
    gif.disabled = !replay;
  }

  await openAddress();
}
