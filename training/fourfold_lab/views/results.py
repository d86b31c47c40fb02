"""Finds the view of a result."""

from fourfold_lab.adversary import Exploit
from fourfold_lab.charts import Chart
from fourfold_lab.evaluation.comparisons import Comparison
from fourfold_lab.evaluation.evaluation import Evaluation
from fourfold_lab.evaluation.history import History
from fourfold_lab.evaluation.results import Result, Shown
from fourfold_lab.evaluation.tournaments import Tournament
from fourfold_lab.games.quarto.grades import Grade
from fourfold_lab.trainers.runs import Run
from fourfold_lab.views import comparison, evaluation, exploit, grade, history, notebook, terminal, tournament, training
from fourfold_lab.views.sections import Section


def sections_of(result: Shown) -> list[Section]:
    """Return a result's sections, without those whose table is empty, and then its warnings."""
    shown = [section for section in _own_sections(result) if section.table is None or section.table.rows]
    return [*shown, Section("Warnings", note=result.warnings)] if result.warnings else shown


def _own_sections(result: Shown) -> list[Section]:
    match result:
        case Evaluation():
            return evaluation.sections(result)
        case History():
            return history.sections(result)
        case Tournament():
            return tournament.sections(result)
        case Comparison():
            return comparison.sections(result)
        case Exploit():
            return exploit.sections(result)
        case Grade():
            return grade.sections(result)
        case Run():
            return training.sections(result)
    raise TypeError(f"{type(result).__name__} has no view")


def charts_of(result: Result) -> list[Chart]:
    """Return what `--plot` draws."""
    match result:
        case History():
            return [history.chart(result)]
        case Grade():
            return grade.charts(result)
    raise TypeError(f"{type(result).__name__} has no chart")


def as_text(result: Shown) -> str:
    return terminal.rendered(sections_of(result), is_styled=False).rstrip()


def as_html(result: Shown) -> str:
    return notebook.rendered(sections_of(result))
