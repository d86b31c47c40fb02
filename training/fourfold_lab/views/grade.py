"""Shows the result of `grade`."""

from collections.abc import Mapping

from fourfold.core.words import VALUE_WORDS
from fourfold_lab.charts import Chart, Point
from fourfold_lab.games.quarto.grades import Grade, Rate
from fourfold_lab.printing import percent, short_labels
from fourfold_lab.views import common
from fourfold_lab.views.sections import Estimate, Plot, Section, Table

#: What tables call each kind of mistake.
_KINDS = {"all": "all", "gives": "gives", "placements": "placements", "one_move": "one-move", "deeper": "deeper"}


def sections(grade: Grade) -> list[Section]:
    labels = common.labels_for([grade.agent])
    return [
        _overall(grade),
        common.masked_section([(labels[grade.agent], grade.masked_choices)]),
        _by_placed(grade),
        _examples(grade),
        common.full_names(labels),
    ]


def charts(grade: Grade) -> list[Chart]:
    """Return the rates by pieces placed: one chart by the kind of action, and one by how deep the mistake lay."""

    def curve(kind: str) -> list[Point]:
        rates = {count: rates[kind] for count, rates in grade.by_placed.items()}
        return [Point(count, rate.rate, rate.interval) for count, rate in rates.items() if rate.rate is not None]

    return [
        Chart(_title(grade), {_KINDS[kind]: curve(kind) for kind in kinds}, "pieces placed", "share of mistakes")
        for kinds in (("gives", "placements"), ("one_move", "deeper"))
    ]


def _title(grade: Grade) -> str:
    rules = " with squares" if grade.game.options["squares"] else ""
    return f"Mistakes of {short_labels([grade.agent])[0]} in Quarto{rules}"


def _overall(grade: Grade) -> Section:
    rates = {_KINDS[kind]: rate for kind, rate in grade.rates.items()}
    header = ("kind", "positions", "mistakes", "rate", "95% interval", "by chance")
    source = f"in {grade.source}" if grade.source else "shipped"
    note = (
        f"Seed {grade.seed}. Some action lowers the value in {rates['all'].positions:,} of the "
        f"{grade.positions:,} positions {source}. Each rate is among those where its kind is possible."
    )
    rows = [(kind, *_cells(rate)) for kind, rate in rates.items()]
    return Section(_title(grade), Table(header, rows), note, _plot(rates))


def _by_placed(grade: Grade) -> Section:
    rows = [
        (str(count), f"{rates['all'].positions:,}", *(_brief(rates[kind]) for kind in _KINDS))
        for count, rates in grade.by_placed.items()
    ]
    return Section(
        "By pieces placed",
        Table(("placed", "positions", *_KINDS.values()), rows),
        "A one-move blunder gives a piece that wins at once, or passes over an immediate win.",
        _plot({f"{count} placed": rates["all"] for count, rates in grade.by_placed.items()}),
    )


def _examples(grade: Grade) -> Section:
    flag = " --squares" if grade.game.options["squares"] else ""
    rows = [
        (
            f'fourfold solve "{example.position}"{flag} --actions',
            example.played.partition(" (")[0],
            f"{VALUE_WORDS[example.value_before]} to {VALUE_WORDS[example.value_after]}",
            _KINDS[example.kind],
        )
        for example in grade.examples
    ]
    return Section("Examples", Table(("position", "played", "value", "kind"), rows, is_text=True))


def _cells(rate: Rate) -> tuple[str, ...]:
    counts = f"{rate.positions:,}", f"{rate.mistakes:,}"
    if rate.interval is None:
        return *counts, "-", "-", "-"
    low, high = (percent(end, 1) for end in rate.interval)
    return *counts, percent(rate.rate or 0, 1), f"{low.removesuffix('%')}–{high}", percent(rate.by_chance or 0, 1)


def _brief(rate: Rate) -> str:
    if rate.interval is None:
        return "-"
    low, high = (percent(end).removesuffix("%") for end in rate.interval)
    return f"{percent(rate.rate or 0)} ({low}–{high})"


def _plot(rates: Mapping[str, Rate]) -> Plot:
    estimates = [Estimate(name, rate.rate or 0, rate.interval) for name, rate in rates.items() if rate.interval]
    return Plot(estimates, low=0, high=1, ticks=".0%")
