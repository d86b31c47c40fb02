"""`fourfold solve` and `book`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import fourfold
from fourfold.core.errors import FourfoldError, whole_number
from fourfold.core.limits import MAX_THREADS
from fourfold.core.words import VALUE_WORDS
from fourfold_lab.cli import flags, output
from fourfold_lab.files import check_outputs, write_whole
from fourfold_lab.views.sections import Section, Table

_MEMORY_MB = 256
MemoryMb = Annotated[int, typer.Option("--memory-mb", help="The most memory for a solver's table.")]
Squares = Annotated[bool, typer.Option("--squares", help="The advanced game: 2x2 squares are lines too.")]


def solve(
    position: Annotated[list[str], typer.Argument(metavar="POSITION", help='As in "0.../.5../..a./...f 3".')],
    actions: Annotated[bool, typer.Option("--actions", help="Also give the value of each legal action.")] = False,
    as_json: flags.Json = False,
    book: Annotated[bool, typer.Option(help="Look up the opening, which is slow to search.")] = True,
    memory_mb: MemoryMb = _MEMORY_MB,
    squares: Squares = False,
) -> None:
    """Give the exact value of a Quarto position. It is the value for the player to act."""
    with output.progress_bar("searching") as show:

        def progress(nodes: int) -> None:
            show(0, None, f"{nodes / 1e6:,.0f} million nodes")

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
        output.print_json(document | {"nodes": solution.nodes, "warnings": []})
        return

    def worded(value: int) -> str:
        return f"{VALUE_WORDS[value]} ({value:+})" if value else "draw (0)"

    best_first = sorted(values, key=lambda action: -values[action])
    rows = [(game.describe(state, action), str(action), worded(values[action])) for action in best_first]
    rules = " with squares" if squares else ""
    heading = f"{solution.position}{rules}: {worded(solution.value)} for player_{seat}, who is to {phase}"
    output.print_sections([Section(heading, Table(("action", "number", "value"), rows) if actions else None)])


def book(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="The book to build or finish. Without it, count the shipped one."),
    ] = None,
    workers: Annotated[int, typer.Option(help="Threads, each with a table of its own.")] = 1,
    memory_mb: MemoryMb = _MEMORY_MB,
    limit: Annotated[int | None, typer.Option(metavar="N", help="Stop after adding this many positions.")] = None,
    squares: Squares = False,
    as_json: flags.Json = False,
) -> None:
    """Build the Quarto opening book, and count its values. It goes on with a book that was stopped."""
    from fourfold.games.quarto.solver.book import Book, shipped_book
    from fourfold_lab.games.quarto.book_building import build_book, count_values

    if file is None:
        if (workers, memory_mb, limit) != (1, _MEMORY_MB, None):
            raise FourfoldError("--workers, --memory-mb and --limit have no effect here: they are for building a FILE")
        book = shipped_book(squares)
    else:
        check_outputs(book=file)
        book = Book.read(file) if file.exists() else Book(squares=squares)
        if book.squares != squares:
            raise FourfoldError(f"{file} is a book for Quarto {'with' if book.squares else 'without'} --squares")
        with output.progress_bar("book") as progress:
            build_book(
                book,
                lambda built: write_whole(file, built.to_bytes()),
                workers=whole_number("--workers", workers, 1, MAX_THREADS),
                memory_mb=memory_mb,
                limit=None if limit is None else whole_number("--limit", limit, 0, 10**9),
                progress=progress,
            )
    counts = [count_values(book, count) for count in range(book.max_placed + 1)]
    if as_json:
        output.print_json([row._asdict() for row in counts])
        return
    table = Table([name.replace("_", " ") for name in counts[0]._fields], [[f"{n:,}" for n in row] for row in counts])
    output.print_sections([Section("Distinct positions with a piece in hand", table)])
