// Replaying. The address holds the game and the step, so that a reload or a link comes back to them.
import { announce, api, byId, fill, html, onKey, pause, request, say, showHelp, toggle } from "./page.js";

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
  const last = () => replay.frames.length - 1;

  document.title = `${setup.file} · fourfold`;
  byId("subtitle").textContent = setup.file;
  losses.disabled = !setup.games.some((game) => game.loss);
  fill(byId("choices"), lossesLabel, chooser);
  fill(
    byId("controls"),
    button("back", "‹", "Step back", () => jump(step - 1)),
    play,
    button("forward", "›", "Step forward", () => jump(step + 1)),
    slider,
    mistake,
    button("gif", "GIF", "Save as a GIF", saveGif),
  );
  onKey((name, event) => {
    if (name === " " && event.target.matches("button, input, summary")) return false;
    const command = {
      arrowleft: () => jump(step - 1),
      arrowright: () => jump(step + 1),
      home: () => jump(0),
      end: () => jump(Infinity),
      " ": autoplay,
      m: nextMistake,
      n: () => turn(1),
      p: () => turn(-1),
    }[name];
    command?.();
    return command;
  });

  function list() {
    const games = setup.games.filter((game) => game.loss || !losses.checked);
    fill(chooser, games.map((game) => html("option", { value: game.number }, `${game.number}. ${game.summary}`)));
    return games.map((game) => game.number);
  }

  function filter() {
    const numbers = list();
    if (numbers.includes(number)) chooser.value = number;
    else open(numbers[0]);
  }

  function turn(direction) {
    const option = chooser.options[chooser.selectedIndex + direction];
    if (option) open(Number(option.value));
  }

  async function open(wanted, firstStep = 0) {
    stop();
    chooser.value = number = wanted;
    chooser.blur();
    replay = null;
    try {
      const loaded = await api("GET", `/api/replays/${wanted}`);
      const game = await import(`./${loaded.game}.js`);
      if (wanted !== number) return;
      [replay, mistakes, board] = [loaded, {}, game.board(byId("table"), () => {})];
      byId("title").textContent = replay.title;
      showHelp(game.RULES, KEYS);
      slider.max = last();
      mistake.hidden = !replay.solved;
      show(firstStep, false);
      let unjudged = replay.solved;
      while (unjudged && replay === loaded) {
        const review = await api("GET", `/api/replays/${wanted}/mistakes`);
        if (replay !== loaded) return;
        ({ mistakes, unjudged } = review);
        mistake.textContent = `Next mistake (${Object.keys(mistakes).length}${unjudged ? "…" : ""})`;
        tell();
      }
    } catch (error) {
      if (wanted !== number) return;
      if (!replay) for (const id of ["status", "table", "log"]) fill(byId(id));
      say(error.message, "problem");
    }
  }

  function show(wanted, animated) {
    slider.value = step = Math.max(0, Math.min(wanted, last()));
    history.replaceState(null, "", `#${number}.${step}`);
    tell();
    return board.show(replay.frames[step], animated);
  }

  function tell() {
    const frame = replay.frames[step];
    announce(`${step}/${last()} · ${frame.words}`);
    if (mistakes[step]) say([mistakes[step], frame.over ? frame.status : ""].join(" "), "problem");
    else say(frame.status, frame.over ? "hint" : "");
    mistake.disabled = !Object.keys(mistakes).length;
    const rows = replay.frames.slice(1).map(({ words }, index) => {
      const marks = { class: index + 1 in mistakes && "mistake", "aria-current": index + 1 === step && "step" };
      return html("li", { ...marks, title: mistakes[index + 1], onclick: () => jump(index + 1) }, words);
    });
    const log = byId("log");
    fill(log, rows);
    log.scrollTop = (rows[step - 1]?.offsetTop ?? 0) - log.clientHeight / 2;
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

  async function saveGif(event) {
    const download = `game-${number}.gif`;
    event.target.disabled = true;
    try {
      const href = URL.createObjectURL(await (await request("GET", `/api/replays/${number}/gif`)).blob());
      html("a", { href, download }).click();
    } catch (error) {
      say(error.message, "problem");
    }
    event.target.disabled = false;
  }

  const [linkedGame, linkedStep] = location.hash.slice(1).split(".").map(Number);
  await (list().includes(linkedGame) ? open(linkedGame, Math.trunc(linkedStep) || 0) : open(setup.start));
}
