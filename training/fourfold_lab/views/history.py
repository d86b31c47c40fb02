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
    scores = []
    all_rows = []
    for opponent, curve in curves.items():
        rows = [(f"step {steps:,}", result) for steps, result in curve.items()]
        note = common.method_note(history, curve.values())
        scores.append(common.scores_section(f"Against {labels[opponent]} in {game}", "checkpoint", rows, game, note))
        all_rows += rows
    return [
        *scores,
        *common.fault_sections(history),
        common.both_sides_masked(all_rows, labels),
        common.times_section(history),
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
