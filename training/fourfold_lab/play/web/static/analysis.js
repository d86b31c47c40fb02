// The analysis panel: the agent's opinion of the person's position, and the solver's verdicts as they arrive.
import { api, byId, fill, html, pause, percent, VERDICTS } from "./page.js";

export function analysisPanel(board, setup) {
  const panel = byId("analysis");
  let latest;

  const note = (words) => html("p", { class: "note" }, words);
  // The list stays in the page, so that it keeps its scroll and the focus when verdicts arrive.
  const [summary, list] = [html("div"), html("ol", { tabindex: 0, "aria-label": "Your actions" })];
  fill(panel, html("h2", {}, "Analysis"), summary, list);

  function write(parts, rows = []) {
    fill(summary, parts);
    fill(list, rows);
    list.hidden = !rows.length;
  }

  function bar(share, kind) {
    const level = html("i");
    level.style.width = `${100 * share}%`;
    return html("span", { class: kind }, level);
  }

  function draw({ opinion, verdicts }) {
    const notes = {};
    for (const [action, verdict] of Object.entries(verdicts)) notes[action] = { verdict };
    for (const { action, probability } of opinion?.choices ?? []) notes[action] = { ...notes[action], probability };
    board.annotate(notes);
    if (!opinion) return write(note(`Asking ${setup.label}…`));
    const rows = opinion.choices.map(({ action, words, probability }) => {
      const verdict = VERDICTS[verdicts[action]];
      const tag = setup.solved && html("b", { class: `verdict ${verdict ?? ""}` }, verdict ?? "…");
      return html("li", {}, bar(probability, "share"), html("span", {}, words), html("b", {}, percent(probability)), tag);
    });
    const { value } = opinion;
    const signed = value !== null && `${value <= -0.005 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
    const source = note(`${opinion.note}.${setup.solved ? " Win, draw and loss (W, D, L) are exact, under best play." : ""}`);
    write([source, signed && html("p", { id: "value" }, "Value for you", bar((value + 1) / 2, "meter"), html("b", {}, signed))], rows);
  }

  async function show(on, view, path) {
    const found = (latest = { opinion: null, verdicts: {} });
    const ask = (what) => api("GET", `${path}/${what}?revision=${view.revision}`);
    const update = (news) => found === latest && draw(Object.assign(found, news));
    panel.hidden = !on;
    board.annotate({});
    if (!on) return;
    if (!view.legal.length) return write(note(view.over ? "The game is over." : "It continues on your turn."));
    async function solve() {
      while (setup.solved && found === latest) {
        update(await ask("verdicts"));
        if (!Object.values(found.verdicts).includes(null)) return;
        await pause(100);
      }
    }
    draw(found);
    try {
      await Promise.all([ask("opinion").then((opinion) => update({ opinion })), solve()]);
    } catch (error) {
      if (found !== latest || error.status === 409) return;
      latest = null;
      write(note(error.message));
    }
  }

  return { show };
}
