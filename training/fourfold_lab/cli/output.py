"""How a command shows its progress and hands over its result, even a part of one."""

import ctypes
import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager, nullcontext, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import typer
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from fourfold.core.errors import FourfoldError, one_of, require_extra
from fourfold_lab.cli import flags
from fourfold_lab.evaluation.curves import write_picture
from fourfold_lab.evaluation.reports import Section, write_report
from fourfold_lab.files import check_outputs
from fourfold_lab.printing import printable

#: Without a terminal, progress is a line at most this often.
_QUIET_SECONDS = 10


def run_and_report(
    context: typer.Context, title: str, work: Callable[..., Any], plot: Path | None = None, **outputs: Path | None
) -> None:
    """Call `work` with the shared flags and its `outputs`. Then draw the result's charts, write the report, and print.

    If `work` fails, that is done with its error's `partial` result. Every output is tried before any failure is raised.
    """
    given = flags.given(context)
    as_json, report = given.pop("as_json", False), given.pop("report", None)
    check_outputs([given.get("positions")], report=report, plot=plot, **outputs)
    if plot:  # Refused now, before the work that it is to show.
        one_of("picture format", plot.suffix.lower(), (".png", ".svg", ".pdf"))
        require_extra("train", "matplotlib")
    failures: list[BaseException] = []
    try:
        with progress_bar(context.info_name or "") as progress:
            result = work(progress=progress, **given, **outputs)
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt):
            typer.echo(printable(" ".join(["Interrupted.", *getattr(error, "__notes__", [])])), err=True)
        if (result := getattr(error, "partial", None)) is None:
            raise
        failures.append(error)

    def messages() -> list[str]:
        return ["interrupted" if isinstance(error, KeyboardInterrupt) else str(error) for error in failures]

    def failure_sections() -> list[Section]:
        return [Section("Failure", note=text) for text in messages()]

    @contextmanager
    def attempt() -> Iterator[None]:
        try:
            yield
        except (Exception, KeyboardInterrupt) as error:
            failures.append(error)

    with attempt():
        if picture := plot or getattr(result, "plot", None):
            check_outputs([], plot=picture, report=report, **outputs)
            write_picture(picture, *result.charts())
            typer.echo(printable(f"The curve is in {picture}"), err=True)
    with attempt():
        if report:  # A page is read from its top, and a terminal from its last line.
            write_report(report, title, failure_sections() + result.sections(), result.seed)
    with attempt():  # Last, since a pager may hold it up for ever.
        if as_json:
            print_json(result.to_json() | ({"failures": messages()} if failures else {}))
        else:
            print_sections(result.sections() + failure_sections())
    if len(failures) > 1 and all(isinstance(error, FourfoldError | OSError) for error in failures):
        raise FourfoldError("\n".join(messages()))
    if failures:
        raise failures[0]


def print_json(value: Any) -> None:
    _print_result(json.dumps(value, indent=2) + "\n")


def _print_result(text: str) -> None:
    try:
        print(text, end="", flush=True)
    except BrokenPipeError:  # The reader has had enough, as `head` does. Python would try again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_sections(sections: Sequence[Section]) -> None:
    """Print each section's heading, table and note. No cell is ever wrapped or cut, so rows can be pasted."""
    console = Console(width=10_000, highlight=False)
    console.begin_capture()
    for index, section in enumerate(sections):
        console.print(Text(("\n" if index else "") + printable(section.heading), "bold"))
        if section.table:
            table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
            for column, name in enumerate(section.table.header):
                is_number = column > 0 and not section.table.is_text
                table.add_column(Text(printable(name)), justify="right" if is_number else "left")
            for row in section.table.rows:
                table.add_row(*(Text(printable(cell)) for cell in row))
            console.print(table)
        if section.note:
            console.print(Text(printable(section.note), "dim"))
    _print_result(console.end_capture())


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[..., None]]:
    """Give `show(done, total, status)`, which draws a bar in a terminal, and now and then prints a line elsewhere.

    Meanwhile all that is printed goes to stderr too, so that a talkative agent cannot spoil the results. Afterwards
    the current folder is restored, in case an agent has changed it.
    """
    stderr, last = Console(stderr=True, force_terminal=sys.stderr.isatty()), time.monotonic()
    columns = (
        BarColumn(20),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}", markup=False),
    )
    bar = Progress(
        label, *columns, console=stderr, transient=True, redirect_stdout=False, disable=not stderr.is_terminal
    )
    task = bar.add_task("", total=None)

    def show(done: float, total: float | None, status: str = "") -> None:
        nonlocal last
        bar.update(task, completed=done, total=total, description=printable(status))
        if bar.disable and time.monotonic() - last >= _QUIET_SECONDS:
            last, share = time.monotonic(), f" {min(done / total, 1):4.0%}" if total else ""
            with suppress(OSError):  # A closed pipe must not end the work.
                print(printable(f"{label}{share} {status}".rstrip()), file=sys.stderr, flush=True)

    with chdir(os.curdir), _stdout_to_stderr(), nullcontext() if bar.disable else bar:
        yield show


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Redirect file descriptor 1 too, to which compiled code and child processes write."""
    stream = sys.stdout
    stream.flush()
    descriptor = os.dup(1)
    try:
        os.dup2(2, 1)
        with redirect_stdout(sys.stderr):
            yield
    finally:
        with suppress(OSError):
            stream.flush()
            ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)  # What C's printf still holds.
        os.dup2(descriptor, 1)
        os.close(descriptor)
