"""How a command runs its work and hands over the result, even a part of one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeVar

from fourfold.core.errors import FourfoldError
from fourfold_lab.cli import shared
from fourfold_lab.evaluation.reports import Section, write_report
from fourfold_lab.files import check_outputs
from fourfold_lab.plots import check_plot_path


class HasJson(Protocol):
    def to_json(self) -> dict[str, Any]: ...


Result = TypeVar("Result", bound=HasJson)


def deliver(
    command: str,
    work: Callable[[shared.ShowProgress], Result],
    sections: Callable[[Result], Sequence[Section]],
    *,
    title: str,
    seed: int,
    as_json: bool,
    report: Path | None,
    inputs: Iterable[object],
    record: Path | None = None,
    plot: Path | None = None,
    draw: Callable[[Result], object] | None = None,
) -> None:
    """Check the outputs, do the work, then draw, write the report and print. Only then raise what failed.

    If `work` fails, its error's `partial` result is delivered. No output's failure keeps the others from being tried.
    """
    check_outputs(inputs, report=report, record=record, plot=plot)
    if plot:
        check_plot_path(plot)
    failures: list[BaseException] = []
    try:
        with shared.progress_bar(command) as progress:
            result = work(progress)
    except BaseException as error:
        if (partial := getattr(error, "partial", None)) is None:
            raise
        result, failures = partial, [error]

    def shown() -> list[Section]:
        return [*sections(result), *(Section("Failure", note=text) for text in _messages(failures))]

    @contextmanager
    def attempt() -> Iterator[None]:
        try:
            yield
        except (Exception, KeyboardInterrupt) as error:
            failures.append(error)

    with attempt():
        if draw:
            draw(result)
    with attempt():
        if report:
            write_report(report, title, shown(), seed)
    with attempt():  # Last, since a pager may hold it up for ever.
        if as_json:
            shared.print_json(result.to_json() | ({"failures": _messages(failures)} if failures else {}))
        else:
            shared.print_sections(shown())
    if len(failures) > 1 and all(isinstance(error, FourfoldError | OSError) for error in failures):
        raise FourfoldError("\n".join(_messages(failures)))
    if failures:
        raise failures[0]


def _messages(failures: list[BaseException]) -> list[str]:
    return ["interrupted" if isinstance(error, KeyboardInterrupt) else str(error) for error in failures]
