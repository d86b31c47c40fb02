"""Shows the result of `eval --all`."""

from fourfold_lab.charts import Chart, Point
from fourfold_lab.evaluation.history import History
from fourfold_lab.evaluation.results import MatchResult
from fourfold_lab.printing import short_labels
from fourfold_lab.views import common
from fourfold_lab.views.sections import Section


def sections(history: History) -> list[Section]:
    game = history.game
    curves = _by_opponent(history)
    labels = common.labels_for(curves)
    agents = {stage.steps: stage.agent for stage in history.checkpoints}
    step_labels = {agent: f"step {steps:,}" for steps, agent in agents.items()}
    scores = []
    all_rows = []
    for opponent, curve in curves.items():
        matches = {agents[steps]: result for steps, result in curve.items()}
        heading = f"Against {common.marked(labels[opponent], opponent, history)} in {game}"
        rows = [(common.marked(step_labels[agent], agent, history), result) for agent, result in matches.items()]
        note = common.with_fault_key(common.method_note(history, curve.values()), [opponent, *matches], history)
        scores.append(common.scores_section(heading, "checkpoint", rows, game, note))
        all_rows += [(step_labels[agent], result) for agent, result in matches.items()]
    return [
        Section(
            "Learning curve", note="Each dot is a checkpoint, and a band is the 95% interval.", chart=chart(history)
        ),
        *scores,
        *common.fault_sections(history, step_labels | labels),
        common.both_sides_masked(all_rows, labels),
        common.times_section(history, step_labels | labels),
        common.full_names(labels),
    ]


def chart(history: History) -> Chart:
    by_opponent = _by_opponent(history)
    labels = common.labels_for(by_opponent)
    curves = {
        f"against {labels[opponent]}": [Point(steps, result.score, result.interval) for steps, result in curve.items()]
        for opponent, curve in by_opponent.items()
    }
    return Chart(f"{short_labels([history.run])[0]} in {history.game}", curves, mark=1 / history.game.players)


def _by_opponent(history: History) -> dict[str, dict[int, MatchResult]]:
    """Return each opponent's matches, by the checkpoint's steps."""
    curves: dict[str, dict[int, MatchResult]] = {}
    for stage in history.checkpoints:
        for result in stage.results:
            curves.setdefault(result.opponent, {})[stage.steps] = result
    return curves
