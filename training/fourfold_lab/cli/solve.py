"""`fourfold solve`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

import fourfold
from fourfold_lab.cli import shared

MemoryMb = Annotated[int, typer.Option("--memory-mb", help="The most memory for a solver's table.")]
Squares = Annotated[bool, typer.Option("--squares", help="The advanced game: 2x2 squares are lines too.")]


def command(
    position: Annotated[list[str], typer.Argument(metavar="POSITION", help='As in "0.../.5../..a./...f 3".')],
    actions: Annotated[bool, typer.Option("--actions", help="Also give the value of each legal action.")] = False,
    as_json: shared.Json = False,
    book: Annotated[bool, typer.Option(help="Look up the opening, which is slow to search.")] = True,
    memory_mb: MemoryMb = 256,
    squares: Squares = False,
) -> None:
    """Give the exact value of a Quarto position for the player to act."""
    from fourfold.games.quarto.solver.solution import VALUE_WORDS
    from fourfold_lab.evaluation.reports import Section, Table

    with _node_counter() as progress:
        solution = fourfold.solve(
            " ".join(position), squares=squares, memory_mb=memory_mb, book=book, progress=progress
        )
        values = solution.actions if actions else {}
    game = fourfold.game("quarto", squares=squares)
    state = game.load(solution.position)[0]
    seat, phase = int(state["seat"]), game.phase(state)
    if as_json:
        document: dict[str, Any] = {
            "position": solution.position,
            "squares": squares,
            "seat": seat,
            "phase": phase,
            "value": solution.value,
        }
        if actions:
            document["actions"] = [
                {"action": action, "text": game.describe(state, action), "value": value}
                for action, value in values.items()
            ]
        shared.print_json(document | {"nodes": solution.nodes})
        return

    def worded(value: int) -> str:
        return f"{VALUE_WORDS[value]} ({value:+})" if value else "draw (0)"

    best_first = sorted(values, key=lambda action: -values[action])
    rows = [(game.describe(state, action), str(action), worded(values[action])) for action in best_first]
    rules = " with squares" if squares else ""
    heading = f"{solution.position}{rules}: {worded(solution.value)} for player_{seat}, who is to {phase}"
    shared.print_sections([Section(heading, Table(("action", "number", "value"), rows) if actions else None)])


@contextmanager
def _node_counter() -> Iterator[Callable[[int], None]]:
    """Show how far a search has come. Its length is unknown, so there is no bar."""
    in_terminal, started = sys.stderr.isatty(), time.monotonic()
    shown_at, line = started, ""

    def show(nodes: int) -> None:
        nonlocal shown_at, line
        if (now := time.monotonic()) - shown_at >= (0.5 if in_terminal else 5):
            shown_at, line = now, f"searching: {nodes / 1e6:,.0f} million nodes in {now - started:.0f} s"
            print(line, end="\r" if in_terminal else "\n", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if in_terminal and line:
            print(" " * len(line), end="\r", file=sys.stderr, flush=True)
