"""The tables and notes that several results share."""

from collections.abc import Container, Iterable, Mapping, Sequence

from fourfold.core import Game
from fourfold_lab.evaluation.position_files import starts_note
from fourfold_lab.evaluation.results import MaskedChoices, MatchResult, PlayedResult, RefereedResult, SeatResult
from fourfold_lab.printing import decimal, percent, short_labels
from fourfold_lab.views.sections import Estimate, Plot, Section, Table

COUNT_COLUMNS = ("games", "wins", "draws", "losses", "score")
_FAULT_MARK = "†"
#: A match, with the label of the agent from whose side it is told.
LabelledMatch = tuple[str, MatchResult]


def labels_for(names: Iterable[str]) -> dict[str, str]:
    names = list(names)
    return dict(zip(names, short_labels(names), strict=True))


def full_names(labels: Mapping[str, str]) -> Section:
    rows = [(label, name) for name, label in labels.items() if label != name]
    return Section("Full names", Table(("label", "agent"), rows, is_text=True))


def count_cells(result: MatchResult | SeatResult) -> list[str]:
    counts = (result.games, result.wins, result.draws, result.losses)
    return [*(f"{count:,}" for count in counts), decimal(result.score)]


def matches_table(keys: Sequence[str], rows: Sequence[tuple[Sequence[str], MatchResult]]) -> Table:
    """Each row has its own cells, which `keys` head, and then those of its match."""
    shows_opponents = any(result.opponent_forfeits for _, result in rows)
    forfeit_columns = ("forfeits", "opponent's forfeits") if shows_opponents else ("forfeits",)

    def cells(result: MatchResult) -> list[str]:
        forfeits = (result.forfeits, result.opponent_forfeits) if shows_opponents else (result.forfeits,)
        counts = (result.distinct_games, *forfeits, result.truncated)
        return [*count_cells(result), "–".join(map(decimal, result.interval)), *(f"{count:,}" for count in counts)]

    header = (*keys, *COUNT_COLUMNS, "95% interval", "distinct", *forfeit_columns, "truncated")
    return Table(header, [(*own, *cells(result)) for own, result in rows])


def scores_section(heading: str, key: str, rows: Sequence[tuple[str, MatchResult]], game: Game, note: str) -> Section:
    """Show a row and an estimate for each named match. `key` heads the column of the names."""
    table = matches_table([key], [([name], result) for name, result in rows])
    estimates = [Estimate(name, result.score, result.interval) for name, result in rows]
    return Section(heading, table, note, Plot(estimates, low=0, high=1, mark=1 / game.players))


def method_note(result: PlayedResult, matches: Iterable[MatchResult]) -> str:
    game = result.game
    fresh_deals = {match.fresh_deals for match in matches}
    starts = starts_note(game, result.positions)
    sentences = [f"Seed {result.seed}."]
    if fresh_deals == {True}:
        sentences.append(f"All {game.players} seats are taken in turn, with a deal for each game, and {starts}.")
    else:
        sentences.append(f"Every deal is played from each of the {game.players} seats, and {starts}.")
    if fresh_deals == {True, False}:
        sentences.append("Where a player or a refereed entrant takes part, each game has a deal of its own instead.")
    if result.positions:
        sentences.append("Intervals hold for these positions only, and count a deal that repeats move for move once.")
    sentences.append(f"An even score is {1 / game.players:.3f}.")
    return " ".join(sentences)


def masked_section(choices: Iterable[tuple[str, MaskedChoices | None]]) -> Section:
    """List the agents whose illegal actions the evaluation masked. Counts under one label are added."""
    totals: dict[str, MaskedChoices] = {}
    for label, counts in choices:
        if counts is not None:
            totals[label] = totals[label] + counts if label in totals else counts
    rows = [
        (label, f"{total.choices:,}", f"{total.illegal:,}", percent(total.illegal_share, 1))
        for label, total in totals.items()
    ]
    note = "These agents were trained without masks, so evaluation masked for them. An illegal choice would forfeit."
    return Section("Masked by evaluation", Table(("agent", "own choices", "illegal", "share"), rows), note)


def both_sides_masked(matches: Iterable[LabelledMatch], labels: Mapping[str, str]) -> Section:
    choices = []
    for agent, result in matches:
        choices.append((agent, result.masked_choices))
        choices.append((labels[result.opponent], result.opponent_masked_choices))
    return masked_section(choices)


def marked(label: str, agent: str, result: RefereedResult) -> str:
    """Mark the label of an agent that had any fault."""
    return f"{label} {_FAULT_MARK}" if any(fault.agent == agent for fault in result.faults) else label


def with_fault_key(note: str, agents: Container[str], result: RefereedResult) -> str:
    """Explain the mark in the note of a table of these agents, if one of them has it."""
    if any(fault.agent in agents for fault in result.faults):
        return f"{_FAULT_MARK} marks an agent that had faults. Its forfeits count as losses. {note}"
    return note


def missing_section(result: PlayedResult) -> Section:
    table = Table(("folder", "has no"), result.missing, is_text=True)
    return Section("Missing", table, "The pattern matched nothing in these folders, so they took no part.")


def fault_sections(result: RefereedResult, labels: Mapping[str, str]) -> list[Section]:
    """Return who is missing, who failed and who had faults. An agent that has no label goes by its name."""
    failed = Table(("agent",), [(labels.get(name, name),) for name in result.failed], is_text=True)
    rows = [(labels.get(name, name), kind, f"{games:,}", message) for name, kind, games, message in result.faults]
    return [
        missing_section(result),
        Section("Failed", failed, "These played no game without a fault, so their matches show no one's strength."),
        Section("Faults", Table(("agent", "kind", "games lost", "first message"), rows, is_text=True)),
    ]


def times_section(result: RefereedResult, labels: Mapping[str, str]) -> Section:
    rows = [(labels.get(agent, agent), f"{1000 * seconds:,.2f}") for agent, seconds in result.move_seconds.items()]
    return Section("Time for a move", Table(("agent", "mean, ms"), rows))
