"""How a command shows its progress and hands over its result, even a part of one."""

import ctypes
import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager, nullcontext, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from fourfold.core.errors import FourfoldError, one_of, require_extra
from fourfold_lab.charts import write_picture
from fourfold_lab.files import check_outputs
from fourfold_lab.printing import printable
from fourfold_lab.views.page import write_report
from fourfold_lab.views.sections import Section
from fourfold_lab.views.terminal import rendered

if TYPE_CHECKING:
    from fourfold_lab.evaluation.results import Result

#: Without a terminal, progress is a line at most this often.
_QUIET_SECONDS = 10


@dataclass(frozen=True, kw_only=True)
class Output:
    """The forms in which a result is wanted."""

    as_json: bool = False
    report: Path | None = None
    csv: Path | None = None

    def check(self, positions: Path | None = None, **other_outputs: Path | None) -> None:
        """Refuse, before the work, a file that cannot be written or would destroy something."""
        check_outputs([positions], report=self.report, csv=self.csv, **other_outputs)
        if plot := other_outputs.get("plot"):
            one_of("picture format", plot.suffix.lower(), (".png", ".svg", ".pdf"))
            require_extra("train", "matplotlib")


def run_and_show(
    name: str, title: str, run: Callable[[Callable[..., None]], "Result"], output: Output, plot: Path | None = None
) -> None:
    """Call `run(progress)` under a bar of that `name`. Then write the result's files, and print it.

    If `run` fails, that is done with its error's `partial` result. Every output is tried before any failure is raised.
    """
    from fourfold_lab.views.results import charts_of, sections_of
    from fourfold_lab.views.spreadsheet import write_csv

    failures = _Failures()
    try:
        with progress_bar(name) as progress:
            result = run(progress)
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt):
            typer.echo(printable(" ".join(["Interrupted.", *getattr(error, "__notes__", [])])), err=True)
        partial: Result | None = getattr(error, "partial", None)
        if partial is None:
            raise
        result = partial
        failures.errors.append(error)

    if output.csv:
        with failures.noted():
            check_outputs(csv=output.csv)  # Another file may have taken its place meanwhile.
            write_csv(output.csv, result, failures.messages())
    if plot:
        with failures.noted():
            check_outputs(plot=plot, report=output.report)
            write_picture(plot, *charts_of(result))
            typer.echo(printable(f"The curve is in {plot}"), err=True)
    if output.report:
        with failures.noted():  # A page is read from its top, and a terminal from its last line.
            write_report(output.report, title, failures.sections() + sections_of(result), result.seed)
    with failures.noted():  # Last, since a pager may hold it up for ever.
        if output.as_json:
            print_json(result.to_json() | failures.to_json())
        else:
            print_sections(sections_of(result) + failures.sections())
    failures.raise_any()


class _Failures:
    def __init__(self) -> None:
        self.errors: list[BaseException] = []

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except (Exception, KeyboardInterrupt) as error:
            self.errors.append(error)

    def messages(self) -> list[str]:
        return ["interrupted" if isinstance(error, KeyboardInterrupt) else str(error) for error in self.errors]

    def sections(self) -> list[Section]:
        return [Section("Failure", note=text) for text in self.messages()]

    def to_json(self) -> dict[str, list[str]]:
        return {"failures": self.messages()} if self.errors else {}

    def raise_any(self) -> None:
        if len(self.errors) > 1 and all(isinstance(error, FourfoldError | OSError) for error in self.errors):
            raise FourfoldError("\n".join(self.messages()))
        if self.errors:
            raise self.errors[0]


def print_json(value: Any) -> None:
    _print_result(json.dumps(value, indent=2) + "\n")


def _print_result(text: str) -> None:
    try:
        print(text, end="", flush=True)
    except BrokenPipeError:  # The reader has had enough, as `head` does. Python would try again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_sections(sections: Sequence[Section]) -> None:
    _print_result(rendered(sections, is_styled=True))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[..., None]]:
    """Give `show(done, total, status)`, which draws a bar in a terminal, and now and then prints a line elsewhere.

    Meanwhile all that is printed goes to stderr too, so that a talkative agent cannot spoil the results. Afterwards
    the current folder is restored, in case an agent has changed it.
    """
    stderr = Console(stderr=True, force_terminal=sys.stderr.isatty())
    last = time.monotonic()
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
            last = time.monotonic()
            share = f" {min(done / total, 1):4.0%}" if total else ""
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
