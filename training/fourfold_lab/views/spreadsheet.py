"""Results as a CSV file, with a row for each agent and opponent."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from fourfold_lab.evaluation.comparisons import Comparison
from fourfold_lab.evaluation.evaluation import Evaluation
from fourfold_lab.evaluation.history import History
from fourfold_lab.evaluation.results import MatchResult, PlayedResult, Result
from fourfold_lab.evaluation.tournaments import Tournament
from fourfold_lab.files import write_whole
from fourfold_lab.printing import printable

#: Cells by their columns. None is an empty cell.
Row = dict[str, str | float | None]

_MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?"
)
#: Formulas and numbers begin with neither a letter nor a path's first marks.
_PLAIN_BEGINNING = re.compile(r"[^\W\d]|\.{0,2}[/\\]|~")
#: Words that a spreadsheet or pandas reads as a truth value, a missing value, a number or a date.
_VALUE = re.compile(rf"(?i)(true|false|na|n/a|nan|null|none|inf|infinity)\s*|({_MONTH})[\W\d]+")
#: Where the comma is the decimal mark, a spreadsheet begins a new cell after a semicolon.
_BEFORE_A_FORMULA = re.compile(r';(?=[\s"]*[=+@-])')


def write_csv(path: Path, result: Result, failures: Sequence[str]) -> None:
    """`files.KINDS` knows such a file by its last columns."""
    assert isinstance(result, PlayedResult)
    about: Row = {
        "missing": ", ".join(folder for folder, _ in result.missing),
        "game": str(result.game),
        "seed": result.seed,
        "positions": result.positions.file if result.positions else None,
        "failures": " ".join(failures),
        "warnings": " ".join(result.warnings),
    }
    rows = [row | about for row in _rows(result)]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    for row in rows:
        writer.writerow({column: _as_text(cell) if isinstance(cell, str) else cell for column, cell in row.items()})
    write_whole(path, "\ufeff" + text.getvalue())  # Without this mark, Excel does not take it for UTF-8.


def _as_text(text: str) -> str:
    """Put an apostrophe before whatever could be read as anything but text. Quotes alone do not prevent that."""
    text = _BEFORE_A_FORMULA.sub(";'", printable(text))
    is_plain = _PLAIN_BEGINNING.match(text) and not _VALUE.fullmatch(text)
    return text if is_plain or not text else f"'{text}"


def _rows(result: PlayedResult) -> list[Row]:
    match result:
        case Evaluation():
            steps = result.checkpoint.steps if result.checkpoint else None
            return [{"agent": result.agent, "steps": steps, **_match_cells(each)} for each in result.results]
        case History():
            return _history_rows(result)
        case Tournament():
            return _tournament_rows(result)
        case Comparison():
            return _comparison_rows(result)
    raise TypeError(f"{type(result).__name__} has no rows")


def _match_cells(result: MatchResult) -> Row:
    return {
        "opponent": result.opponent,
        "games": result.games,
        "wins": result.wins,
        "draws": result.draws,
        "losses": result.losses,
        **_estimate("score", result.score, result.interval),
        "standard_error": result.standard_error,
        "distinct_games": result.distinct_games,
        "forfeits": result.forfeits,
        "opponent_forfeits": result.opponent_forfeits,
        "truncated": result.truncated,
    }


def _estimate(column: str, value: float | None, interval: tuple[float, float] | None) -> Row:
    low, high = interval or (None, None)
    return {column: value, f"{column}_low": low, f"{column}_high": high}


def _history_rows(history: History) -> list[Row]:
    return [
        {"agent": stage.agent, "steps": stage.steps, **_match_cells(result)}
        for stage in history.checkpoints
        for result in stage.results
    ]


def _tournament_rows(tournament: Tournament) -> list[Row]:
    """Best agent first. As in the cross table, a match of two players has a row from each side."""
    matches: dict[str, list[Row]] = {rating.agent: [] for rating in tournament.ratings}
    for agent, result in tournament.matches:
        matches.setdefault(agent, []).append(_match_cells(result))
        if tournament.game.players == 2:
            matches.setdefault(result.opponent, []).append(_from_the_other_side(agent, result))
    elos = {rating.agent: _estimate("elo", rating.elo, rating.interval) for rating in tournament.ratings}
    unrated = _estimate("elo", None, None)
    return [{"agent": agent, **elos.get(agent, unrated), **cells} for agent, own in matches.items() for cells in own]


def _from_the_other_side(agent: str, result: MatchResult) -> Row:
    low, high = result.interval
    return _match_cells(result) | {
        "opponent": agent,
        "wins": result.losses,
        "losses": result.wins,
        **_estimate("score", 1 - result.score, (1 - high, 1 - low)),
        "forfeits": result.opponent_forfeits,
        "opponent_forfeits": result.forfeits,
    }


def _comparison_rows(comparison: Comparison) -> list[Row]:
    rows: list[Row] = []
    for group in comparison.groups:
        of_group: Row = {"group": group.name, **_estimate("group_score", group.score, group.interval)}
        for run, checkpoint, result in zip(group.runs, group.checkpoints, group.results, strict=True):
            steps = checkpoint.steps if checkpoint else None
            rows.append({**of_group, "agent": run, "steps": steps, **_match_cells(result)})
    return rows
