"""A grade as sections, which the terminal and the report both show, and as a picture."""

from __future__ import annotations

from pathlib import Path

from fourfold.games.quarto.solver.solution import VALUE_WORDS
from fourfold_lab.evaluation.labels import short_labels
from fourfold_lab.evaluation.reports import Estimate, Plot, Section, Table
from fourfold_lab.evaluation.summaries import labelled, masked_sections
from fourfold_lab.games.quarto.grading import KINDS, Grade, Rate
from fourfold_lab.plots import save_plot
from fourfold_lab.printing import percent


def _percent(share: float | None) -> str:
    return "-" if share is None else percent(share, 1)


def _interval(rate: Rate) -> str:
    return "-" if rate.interval is None else f"{percent(rate.interval[0], 1)[:-1]}–{percent(rate.interval[1], 1)}"


def _brief(rate: Rate) -> str:
    if rate.interval is None:
        return "-"
    return f"{percent(rate.mistakes / rate.positions)} ({'–'.join(percent(end)[:-1] for end in rate.interval)})"


def _title(grade: Grade) -> str:
    return f"Mistakes of {short_labels([grade.agent])[0]} in Quarto{' with squares' * grade.game.options['squares']}"


def _plot(rates: dict[str, Rate]) -> Plot:
    estimates = [Estimate(name, rate.rate or 0, rate.interval) for name, rate in rates.items() if rate.interval]
    return Plot(estimates, 0, 1, ".0%")


def grade_sections(grade: Grade) -> list[Section]:
    labels, full_names = labelled([grade.agent])
    overall = [
        (
            KINDS[kind],
            f"{rate.positions:,}",
            f"{rate.mistakes:,}",
            _percent(rate.rate),
            _interval(rate),
            _percent(rate.by_chance),
        )
        for kind, rate in grade.rates.items()
    ]
    stages = [
        (str(count), f"{rates['all'].positions:,}", *map(_brief, rates.values()))
        for count, rates in grade.by_placed.items()
    ]
    examples = [
        (
            f'fourfold solve "{example.position}"{" --squares" * grade.game.options["squares"]} --actions',
            example.played.partition(" (")[0],
            f"{VALUE_WORDS[example.value_before]} to {VALUE_WORDS[example.value_after]}",
            KINDS[example.kind],
        )
        for example in grade.examples
    ]
    sections = [
        Section(
            _title(grade),
            Table(("kind", "positions", "mistakes", "rate", "95% interval", "by chance"), overall),
            f"Seed {grade.seed}. Some action lowers the value in {grade.rates['all'].positions:,} of the "
            f"{grade.positions:,} positions {f'in {grade.source}' if grade.source else 'shipped'}. "
            "Each rate is among those where its kind is possible.",
            _plot({KINDS[kind]: rate for kind, rate in grade.rates.items()}),
        ),
        *masked_sections([(labels[grade.agent], grade.masked_choices)]),
        Section(
            "By pieces placed",
            Table(("placed", "positions", *KINDS.values()), stages),
            "A one-move blunder gives a piece that wins at once, or passes over an immediate win.",
            _plot({f"{count} placed": rates["all"] for count, rates in grade.by_placed.items()}),
        ),
        Section("Examples", Table(("position", "played", "value", "kind"), examples)),
        *full_names,
    ]
    return [section for section in sections if section.table and section.table.rows]


def write_plot(grade: Grade, path: Path) -> None:
    """Draw the rates by pieces placed, with their intervals."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    figure = Figure(figsize=(10, 4), dpi=120, layout="constrained")
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, kinds in zip(panels, (("gives", "placements"), ("one_move", "deeper")), strict=True):
        for kind, marker in zip(kinds, "os", strict=True):
            stages = {count: rates[kind] for count, rates in grade.by_placed.items() if rates[kind].positions}
            (line,) = axes.plot(list(stages), [rate.rate for rate in stages.values()], marker=marker, label=KINDS[kind])
            lows, highs = ([rate.interval[end] for rate in stages.values() if rate.interval] for end in (0, 1))
            axes.fill_between(list(stages), lows, highs, color=line.get_color(), alpha=0.15, linewidth=0)
        axes.set_xlabel("pieces placed")
        axes.xaxis.set_major_locator(MaxNLocator(12, integer=True))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.3)
        axes.legend()
    panels[0].set_ylabel("mistakes, with 95% intervals")
    figure.suptitle(_title(grade), parse_math=False)
    save_plot(figure, path)
