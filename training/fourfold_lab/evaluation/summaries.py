"""Evaluations and tournaments as sections, which the terminal and the report both show."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from fourfold.core.game import Game
from fourfold_lab.evaluation.evaluation import Evaluation
from fourfold_lab.evaluation.history import History
from fourfold_lab.evaluation.labels import short_labels
from fourfold_lab.evaluation.position_files import PositionSet, starts_note
from fourfold_lab.evaluation.ratings import MEAN_ELO
from fourfold_lab.evaluation.reports import Estimate, Plot, Section, Table
from fourfold_lab.evaluation.results import MaskedChoices, MatchResult, SeatResult
from fourfold_lab.evaluation.tournaments import Tournament
from fourfold_lab.printing import decimal, percent

_COUNTS = ("games", "wins", "draws", "losses", "score")
_COLUMNS = (*_COUNTS, "95% interval", "distinct", "forfeits", "truncated")
#: A cross table whose labels are longer than this in all numbers its columns instead.
_WIDEST_HEADER = 80


def labelled(names: Iterable[str]) -> tuple[dict[str, str], list[Section]]:
    """Return each name's short label, and a section that spells out those that were shortened, if any."""
    names = list(names)
    labels = dict(zip(names, short_labels(names), strict=True))
    rows = [(label, name) for name, label in labels.items() if label != name]
    return labels, [Section("Full names", Table(("label", "agent"), rows, is_text=True))] if rows else []


def masked_sections(choices: Iterable[tuple[str, MaskedChoices | None]]) -> list[Section]:
    """Return a section on the agents that were masked for, if any. Counts under one label are added."""
    totals: dict[str, MaskedChoices] = {}
    for label, counts in choices:
        if counts:
            totals[label] = totals[label] + counts if label in totals else counts
    rows = [(label, f"{n.choices:,}", f"{n.illegal:,}", percent(n.illegal_share, 1)) for label, n in totals.items()]
    note = "These agents were trained without masks, so evaluation masked for them. An illegal choice would forfeit."
    header = ("agent", "own choices", "illegal", "share")
    return [Section("Masked by evaluation", Table(header, rows), note)] if rows else []


def method_note(game: Game, seed: int, positions: PositionSet | None) -> str:
    repeats = " Intervals hold for these positions only, and count a deal that repeats move for move once."
    return (
        f"Seed {seed}. Every deal is played from all {game.players} seats, and {starts_note(game, positions)}."
        f"{repeats if positions else ''} An even score is {1 / game.players:.3f}."
    )


def _counts(result: MatchResult | SeatResult) -> list[str]:
    counts = (result.games, result.wins, result.draws, result.losses)
    return [*(f"{count:,}" for count in counts), decimal(result.score)]


def _cells(result: MatchResult) -> list[str]:
    extras = (f"{count:,}" for count in (result.distinct_games, result.forfeits, result.truncated))
    return [*_counts(result), "–".join(map(decimal, result.interval)), *extras]


def _masked(matches: Iterable[tuple[str, MatchResult]], labels: dict[str, str]) -> list[Section]:
    return masked_sections(
        side
        for agent, result in matches
        for side in ((agent, result.masked_choices), (labels[result.opponent], result.opponent_masked_choices))
    )


def _scores(heading: str, key: str, rows: Sequence[tuple[str, MatchResult]], about: Evaluation) -> Section:
    estimates = [Estimate(name, result.score, result.interval) for name, result in rows]
    table = Table((key, *_COLUMNS), [(name, *_cells(result)) for name, result in rows])
    note = method_note(about.game, about.seed, about.positions)
    return Section(heading, table, note, Plot(estimates, 0, 1, mark=1 / about.game.players))


def evaluation_sections(evaluation: Evaluation) -> list[Section]:
    labels, full_names = labelled([evaluation.agent, *(result.opponent for result in evaluation.results)])
    agent, rows = labels[evaluation.agent], [(labels[result.opponent], result) for result in evaluation.results]
    by_seat = [(opponent, str(seat.seat), *_counts(seat)) for opponent, result in rows for seat in result.by_seat]
    return [
        _scores(f"{agent} in {evaluation.game}", "opponent", rows, evaluation),
        *_masked(((agent, result) for result in evaluation.results), labels),
        Section("By seat", Table(("opponent", "seat", *_COUNTS), by_seat)),
        *full_names,
    ]


def history_sections(history: History) -> list[Section]:
    curves = history.by_opponent()
    labels, full_names = labelled(curves)
    rows = {name: [(f"step {steps:,}", result) for steps, result in curve.items()] for name, curve in curves.items()}
    return [
        *(
            _scores(f"Against {labels[name]} in {history.first.game}", "checkpoint", rows[name], history.first)
            for name in curves
        ),
        *_masked((row for name in curves for row in rows[name]), labels),
        *full_names,
    ]


def tournament_sections(tournament: Tournament) -> list[Section]:
    game, ratings, cross = tournament.game, tournament.ratings, tournament.cross_table
    labels, full_names = labelled(rating.agent for rating in ratings)
    reach = 200 * math.ceil(max(abs(end - MEAN_ELO) for rating in ratings for end in rating.interval) / 200)
    estimates = [Estimate(labels[rating.agent], rating.elo, rating.interval) for rating in ratings]
    rated = [(label, f"{elo:z.0f}", f"{low:z.0f} to {high:z.0f}") for label, elo, (low, high) in estimates]
    rows = columns = list(labels.values())
    if len("".join(columns)) > _WIDEST_HEADER:
        columns = [str(rank) for rank in range(1, len(rows) + 1)]
        rows = [f"{rank} {label}" for rank, label in zip(columns, rows, strict=True)]
    scores = [
        (row, *(decimal(cross[name][other]) if other in cross[name] else "-" for other in labels))
        for row, name in zip(rows, labels, strict=True)
    ]
    matches = [(labels[agent], result) for agent, result in tournament.matches]
    match_rows = [(agent, labels[result.opponent], *_cells(result)) for agent, result in matches]
    method = method_note(game, tournament.seed, tournament.positions)
    return [
        Section(
            f"Ratings in {game}",
            Table(("agent", "Elo", "95% interval"), rated),
            f"Ratings and intervals are relative to this field, whose mean is {MEAN_ELO}.",
            Plot(estimates, MEAN_ELO - reach, MEAN_ELO + reach, ".0f", MEAN_ELO),
        ),
        *_masked(matches, labels),
        Section("Cross table", Table(("agent", *columns), scores), "Each row's score against each column."),
        Section("Matches", Table(("agent", "opponent", *_COLUMNS), match_rows), method),
        *full_names,
    ]
