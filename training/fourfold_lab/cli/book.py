"""`fourfold book`."""

from pathlib import Path
from typing import Annotated

import typer

from fourfold.core.errors import FourfoldError, whole_number
from fourfold.core.limits import MAX_THREADS
from fourfold_lab.cli import shared
from fourfold_lab.cli.solve import MemoryMb, Squares
from fourfold_lab.files import check_outputs, write_whole


def command(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="The book to build or finish. Without it, count the shipped one."),
    ] = None,
    workers: Annotated[int, typer.Option(help="Threads, each with a table of its own.")] = 1,
    memory_mb: MemoryMb = 256,
    limit: Annotated[int | None, typer.Option(metavar="N", help="Stop after adding this many positions.")] = None,
    squares: Squares = False,
    as_json: shared.Json = False,
) -> None:
    """Build the Quarto opening book, or go on with one that was stopped, and count its values."""
    from fourfold.games.quarto.solver.book import Book, shipped_book
    from fourfold_lab.evaluation.reports import Section, Table
    from fourfold_lab.games.quarto.book_building import Tally, build_book, tally

    if file is None:
        book = shipped_book(squares)
    else:
        check_outputs(book=file)
        book = Book.read(file) if file.exists() else Book(squares=squares)
        if book.squares != squares:
            raise FourfoldError(f"{file} is a book for Quarto {'with' if book.squares else 'without'} --squares")
        with shared.progress_bar("book") as progress:
            build_book(
                book,
                lambda built: write_whole(file, built.to_bytes()),
                workers=whole_number("--workers", workers, 1, MAX_THREADS),
                memory_mb=memory_mb,
                limit=None if limit is None else whole_number("--limit", limit, 0, 10**9),
                progress=progress,
            )
    tallies = [tally(book, count) for count in range(book.max_placed + 1)]
    if as_json:
        shared.print_json([row._asdict() for row in tallies])
        return
    table = Table([name.replace("_", " ") for name in Tally._fields], [[f"{n:,}" for n in row] for row in tallies])
    shared.print_sections([Section("Distinct positions with a piece in hand", table)])
