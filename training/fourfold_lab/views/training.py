"""Shows the result of `train`."""

from fourfold_lab.models.run_layout import scores_in
from fourfold_lab.printing import decimal
from fourfold_lab.trainers.runs import Run
from fourfold_lab.views import common
from fourfold_lab.views.sections import Section, Table


def sections(run: Run) -> list[Section]:
    heading = f"{run.path}: {run.steps:,} steps and {run.games:,} games in {run.seconds:.0f} s"
    if not run.history:
        return [Section(heading)]
    labels = common.labels_for(scores_in(run.history[0]))
    header = ("steps", *(f"against {label}" for label in labels.values()))
    rows = [(f"{row['steps']:,}", *map(decimal, scores_in(row).values())) for row in run.history]
    best = f"best, at step {run.best_row['steps']:,}: {scores_in_words(run.best_row)}"
    return [Section(heading, Table(header, rows), best), common.full_names(labels)]


def scores_in_words(row: dict[str, float]) -> str:
    return ", ".join(f"{opponent} {score:.2f}" for opponent, score in scores_in(row).items())
