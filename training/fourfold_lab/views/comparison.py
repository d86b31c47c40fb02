"""Shows the result of `compare`."""

from collections.abc import Mapping

from fourfold_lab.charts import Chart
from fourfold_lab.evaluation.comparisons import Comparison, Difference
from fourfold_lab.printing import decimal
from fourfold_lab.views import common
from fourfold_lab.views.sections import Estimate, Plot, Section, Table


def sections(comparison: Comparison) -> list[Section]:
    groups = comparison.groups
    labels = common.labels_for([*(group.name for group in groups), comparison.opponent])
    differences = [_difference_row(difference, labels) for difference in comparison.differences]
    masked = [(labels[group.name], result.masked_choices) for group in groups for result in group.results]
    return [
        _scores(comparison, labels),
        Section("Differences", Table(("a", "b", "a - b", "95% interval", "verdict"), differences)),
        common.missing_section(comparison),
        _runs(comparison, labels),
        _settings(comparison, labels),
        *([_curves(comparison, labels)] if comparison.curves else []),
        common.masked_section(masked),
        common.full_names(labels),
    ]


def _scores(comparison: Comparison, labels: Mapping[str, str]) -> Section:
    rows = []
    estimates = []
    for group in comparison.groups:
        label = labels[group.name]
        interval = "–".join(map(decimal, group.interval)) if group.interval else "none"
        each_run = " ".join(decimal(result.score) for result in group.results)
        rows.append((label, str(len(group.runs)), decimal(group.score), interval, each_run))
        estimates.append(Estimate(label, group.score, group.interval or (group.score, group.score)))
    matches = [result for group in comparison.groups for result in group.results]
    note = f"{matches[0].games:,} games a run. {common.method_note(comparison, matches)}"
    note += " Intervals cover both training seeds and games."
    if not all(group.interval for group in comparison.groups):
        note += " One run gives no interval over seeds: train more, and name them in one quoted pattern."
    return Section(
        f"Against {labels[comparison.opponent]} in {comparison.game}",
        Table(("group", "runs", "score", "95% interval", "each run"), rows),
        note,
        Plot(estimates, low=0, high=1, mark=1 / comparison.game.players),
    )


def _difference_row(gap: Difference, labels: Mapping[str, str]) -> tuple[str, ...]:
    a = labels[gap.a]
    b = labels[gap.b]
    difference = decimal(gap.difference, sign="+")
    if gap.interval is None:
        return a, b, difference, "none", "unknown: one run gives no interval over seeds"
    interval = " to ".join(decimal(end, sign="+") for end in gap.interval)
    better = a if gap.difference > 0 else b
    return a, b, difference, interval, "within noise" if gap.within_noise else f"{better} is better"


def _runs(comparison: Comparison, labels: Mapping[str, str]) -> Section:
    rows = []
    for group in comparison.groups:
        for run, checkpoint, result in zip(group.runs, group.checkpoints, group.results, strict=True):
            played = (checkpoint.file, f"{checkpoint.steps or 0:,}") if checkpoint else ("-", "-")
            rows.append((labels[group.name], run, *played, decimal(result.score)))
    return Section("Runs", Table(("group", "run", "checkpoint", "steps", "score"), rows, is_text=True))


def _settings(comparison: Comparison, labels: Mapping[str, str]) -> Section:
    names = [group.name for group in comparison.groups]
    rows = [(setting, *(" | ".join(values[name]) for name in names)) for setting, values in comparison.settings.items()]
    return Section("Settings that differ", Table(("setting", *(labels[name] for name in names)), rows))


def _curves(comparison: Comparison, labels: Mapping[str, str]) -> Section:
    curves = {labels[name]: curve for name, curve in comparison.curves.items()}
    dots = {labels[name]: points for name, points in comparison.logged.items()}
    note = (
        f"Each dot is a score against {labels[comparison.opponent]} that one run logged. A line is the mean of a "
        "group's runs, each taken as straight between its dots, with a 95% band over seeds. It ends with the shortest "
        "run. Runs log no scores with search, so a group that searches has no curve."
    )
    return Section("Learning curves", note=note, chart=Chart("", curves, mark=1 / comparison.game.players, dots=dots))
