// Playing. The server holds the game; this page shows its view of it, and paces the agent's moves.
import { analysisPanel } from "./analysis.js";
import { announce, api, byId, byKeyboard, celebrate, fill, html, ignoreDoubleClicks, loadGame, onKey } from "./page.js";
import { pause, reducedMotion, say, showDetails, showHelp, toggle } from "./page.js";

const THINKING_MS = 450;
const SEATS = ["first", "second", "third", "fourth"];

/** Hold a game for this tab. A duplicated tab inherits the key, fails here, and so starts a game of its own. */
function claim(key) {
  if (!navigator.locks) return Promise.resolve(true);
  return new Promise((resolve) => {
    const hold = () => new Promise(() => resolve(true));
    navigator.locks.request(key, { signal: AbortSignal.timeout(1000) }, hold).catch(() => resolve(false));
  });
}

export async function start(setup) {
  const game = await loadGame(setup.game);
  // Another command may now be serving at this address; the stored choices are not for it.
  if (sessionStorage.setup !== JSON.stringify(setup)) sessionStorage.clear();
  sessionStorage.setup = JSON.stringify(setup);
  let key, view;
  // Counts the calls of `run`. Each takes the page over from the one before, whose late answers are dropped.
  let latestRun = 0;
  let waiting = false;
  const path = (tail = "") => `/api/games/${key}${tail}`;
  // Undo and New game say what the page has shown, so that neither passes over an ending.
  const seen = () => (view ? `?revision=${view.revision}` : "");
  const board = game.board(byId("table"), act);
  const analysis = analysisPanel(board, setup);
  const seats = SEATS.slice(0, setup.players).map((word, seat) => html("option", { value: seat }, `Play ${word}`));
  const seat = html("select", { id: "seat", "aria-label": "Your seat", onchange: changeSeat }, seats);
  seat.append(html("option", { value: "random" }, "Random seat"));
  seat.value = sessionStorage.seat ?? setup.seat ?? "random";
  const again = html("button", { id: "new", onclick: newGame }, "New game");
  const hint = html("button", { id: "hint", onclick: askHint }, "Hint");
  const undo = html("button", { id: "undo", onclick: takeBack, hidden: !setup.solved }, "Undo");
  const retry = html("button", { id: "retry", class: "primary", onclick: tryAgain, hidden: true });
  const [analysisLabel, analysing] = toggle("analyse", "Analysis", switchAnalysis);
  const tally = html("span", { id: "tally" });
  analysing.checked = sessionStorage.analysing === "true";

  document.title = `${setup.title} · fourfold`;
  byId("title").textContent = setup.title;
  byId("subtitle").textContent = `${setup.variant} against ${setup.label}`.trim();
  byId("subtitle").title = setup.opponent;
  if (setup.label !== setup.opponent) showDetails([["Opponent", setup.opponent]]);
  ignoreDoubleClicks("#table, button");
  fill(byId("choices"), seat, again);
  fill(byId("controls"), retry, hint, undo, analysisLabel, tally);
  const keys = [["H", "hint"], ...(setup.solved ? [["U", "undo"]] : []), ["I", "analysis"], ["N", "new game"]];
  showHelp(game.RULES, [...game.KEYS, ...keys]);
  onKey((name, event) => {
    const control = { h: hint, u: undo, i: analysing, n: again }[name];
    if (control && !event.repeat) control.click();
    return control || (view?.legal.length && !event.repeat && board.key(name)) || (view && board.arrow(name));
  });

  /** Fetch a view and show it, then the agent's moves one by one until the person is to act. */
  async function run(fetchView, animated) {
    const thisRun = ++latestRun;
    const current = () => thisRun === latestRun;
    setWaiting(true);
    retry.hidden = true;
    try {
      let next = await fetchView();
      if (current()) say();
      while (current()) {
        const moving = show(next, animated);
        if (view.over || view.legal.length) {
          setWaiting(false);
          await moving;
          if (current() && animated && view.winner === view.viewer) celebrate();
          return;
        }
        // The pause comes before the question, so that an undo or a new game during it leaves no answer to record.
        await moving.then(() => pause(reducedMotion.matches ? 50 : THINKING_MS));
        if (current()) next = await api("POST", path("/reply"), { revision: view.revision });
        animated = true;
      }
    } catch (error) {
      if (!current()) return;
      if (error.status === 409) return run(reopen, false);
      say(error.message, "problem");
      const refusedMove = error.status === 400 && view?.legal.length > 0;
      offerRetry(error.status !== 404 && !refusedMove && (error.status ? "Try again" : "Reconnect"));
      setWaiting(false);
    }
  }

  /** The button says what it does, since beside a finished game "Try again" would read as a rematch. */
  function offerRetry(words) {
    retry.hidden = !words;
    retry.textContent = words || "";
  }

  function setWaiting(value) {
    waiting = value;
    byId("table").setAttribute("aria-busy", value);
  }

  function show(next, animated) {
    view = next;
    const mine = view.legal.length > 0;
    const result = view.winner === null ? "drawn" : view.winner === view.viewer ? "won" : "lost";
    if (view.over) announce(view.status, result);
    else announce(mine ? view.status : `${view.names[view.seat]} is thinking`, mine ? "mine" : "thinking");
    fill(byId("log"), view.log.map((step) => html("li", { class: step.mine && "mine" }, step.words)));
    const lastOwn = view.log.findLastIndex((step) => step.mine);
    const replies = view.log.slice(lastOwn + 1).slice(-2).map((step) => `${step.words}.`);
    if (view.record_error) say(view.record_error, "problem");
    else say([...replies, view.notice].join(" ").trim());
    offerRetry(view.record_error && "Retry saving");
    byId("legend").textContent = view.legend;
    const counts = Object.entries(view.tally).flatMap(([kind, count]) => [" · ", html("span", {}, `${count} ${kind}`)]);
    fill(tally, Object.values(view.tally).some(Boolean) && counts.slice(1));
    hint.disabled = !mine;
    undo.disabled = !view.can_undo;
    again.classList.toggle("primary", view.over);
    byId("table").dataset.revision = view.revision;
    const moving = board.show(view, animated);
    showAnalysis();
    return moving;
  }

  function act(action) {
    if (!waiting && view?.legal.length) run(() => api("POST", path("/act"), { action, revision: view.revision }), true);
  }

  function takeBack() {
    // An earlier press, whose answer is dropped, may have taken back the last move.
    const showInstead = (error) => (error.status === 400 ? reopen() : Promise.reject(error));
    run(() => api("POST", path(`/undo${seen()}`), {}).catch(showInstead), false);
  }

  /** Fetch this tab's game, or a new one if the server no longer has it. */
  function reopen() {
    return key ? api("GET", path()).catch((error) => (error.status === 404 ? deal() : Promise.reject(error))) : deal();
  }

  function tryAgain() {
    run(() => api("POST", "/api/record", {}).then(reopen), false);
  }

  const underWay = () => view && !view.over && view.log.some((step) => step.mine);

  function newGame() {
    again.blur(); // Or Enter, which plays moves, would start yet another game.
    if (!underWay() || confirm("Leave this game and start another?")) run(deal, false);
  }

  function changeSeat() {
    sessionStorage.seat = seat.value;
    // The arrow keys change a menu at every press, on the way to the seat that is wanted.
    if (byKeyboard(seat) || underWay()) say("Your next game starts from that seat. N starts it.");
    else newGame();
  }

  async function deal() {
    const thisRun = latestRun;
    if (key) await api("DELETE", path(seen()));
    const dealt = await api("POST", "/api/games", { seat: seat.value === "random" ? null : Number(seat.value) });
    if (thisRun === latestRun) claim((key = sessionStorage.game = dealt.key));
    else await api("DELETE", `/api/games/${dealt.key}`);
    return dealt;
  }

  async function askHint() {
    const asked = view;
    say("Looking for a good move…");
    try {
      const { action, words } = await api("GET", path(`/hint?revision=${view.revision}`));
      if (asked !== view) return;
      say(words, "hint");
      board.suggest(action);
    } catch (error) {
      if (asked === view) say(error.message, "problem");
    }
  }

  function switchAnalysis() {
    sessionStorage.analysing = analysing.checked;
    if (view) showAnalysis();
  }

  function showAnalysis() {
    analysis.show(analysing.checked, view, path());
    // The panel takes its room from the list of moves.
    byId("log").scrollTop = byId("log").scrollHeight;
  }

  if (sessionStorage.game && (await claim(sessionStorage.game))) key = sessionStorage.game;
  await run(reopen, false);
}
