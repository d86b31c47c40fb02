"""Evaluations and tournaments as sections, which the terminal and the report both show."""

from __future__ import annotations

import math
from collections.abc import Sequence

from fourfold.core.game import Game
from fourfold_lab.evaluation.evaluation import Evaluation
from fourfold_lab.evaluation.ratings import MEAN_ELO
from fourfold_lab.evaluation.reports import Estimate, Plot, Section, Table
from fourfold_lab.evaluation.results import MatchResult, SeatResult
from fourfold_lab.evaluation.tournaments import Tournament

_COUNTS = ("games", "wins", "draws", "losses", "score")
_COLUMNS = (*_COUNTS, "95% interval", "distinct", "forfeits", "truncated")


def _counts(result: MatchResult | SeatResult) -> list[str]:
    return [
        *(f"{count:,}" for count in (result.games, result.wins, result.draws, result.losses)),
        f"{result.score:.3f}",
    ]


def _cells(result: MatchResult) -> list[str]:
    extras = (f"{count:,}" for count in (result.distinct_games, result.forfeits, result.truncated))
    return [*_counts(result), "{:.3f}–{:.3f}".format(*result.interval), *extras]


def _method(game: Game, seed: int) -> str:
    return (
        f"Seed {seed}. Every deal is played from all {game.players} seats, and {game.opening_note}. "
        f"An even score is {1 / game.players:.3f}."
    )


def _scores(heading: str, key: str, rows: Sequence[tuple[str, MatchResult]], game: Game, note: str) -> Section:
    estimates = [Estimate(name, result.score, result.interval) for name, result in rows]
    table = Table((key, *_COLUMNS), [(name, *_cells(result)) for name, result in rows])
    return Section(heading, table, note, Plot(estimates, 0, 1, mark=1 / game.players))


def evaluation_sections(evaluation: Evaluation) -> list[Section]:
    game, results = evaluation.game, evaluation.results
    rows = [(result.opponent, result) for result in results]
    by_seat = [(result.opponent, str(seat.seat), *_counts(seat)) for result in results for seat in result.by_seat]
    return [
        _scores(f"{evaluation.agent} in {game}", "opponent", rows, game, _method(game, evaluation.seed)),
        Section("By seat", Table(("opponent", "seat", *_COUNTS), by_seat)),
    ]


def curve_sections(names: Sequence[str], evaluations: Sequence[Evaluation]) -> list[Section]:
    """Show the checkpoints of one run, each scored against the same opponents."""
    game, seed = evaluations[0].game, evaluations[0].seed
    return [
        _scores(
            f"Against {results[0].opponent} in {game}",
            "checkpoint",
            list(zip(names, results, strict=True)),
            game,
            _method(game, seed),
        )
        for results in zip(*(evaluation.results for evaluation in evaluations), strict=True)
    ]


def tournament_sections(tournament: Tournament) -> list[Section]:
    game, ratings, cross = tournament.game, tournament.ratings, tournament.cross_table
    names = [rating.agent for rating in ratings]
    reach = 200 * math.ceil(max(abs(end - MEAN_ELO) for rating in ratings for end in rating.interval) / 200)
    estimates = [Estimate(rating.agent, rating.elo, rating.interval) for rating in ratings]
    rated = [(rating.agent, f"{rating.elo:.0f}", "{:.0f} to {:.0f}".format(*rating.interval)) for rating in ratings]
    scores = [(name, *(f"{cross[name][other]:.3f}" if other != name else "-" for other in names)) for name in names]
    matches = [(agent, result.opponent, *_cells(result)) for agent, result in tournament.matches]
    return [
        Section(
            f"Ratings in {game}",
            Table(("agent", "Elo", "95% interval"), rated),
            f"Ratings and intervals are relative to this field, whose mean is {MEAN_ELO}.",
            Plot(estimates, MEAN_ELO - reach, MEAN_ELO + reach, ".0f", MEAN_ELO),
        ),
        Section("Cross table", Table(("agent", *names), scores), "Each row's score against a table of each column."),
        Section("Matches", Table(("agent", "opponent", *_COLUMNS), matches), _method(game, tournament.seed)),
    ]
