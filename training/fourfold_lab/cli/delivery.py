"""How a command runs its work and hands over the result, even a part of one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeVar

import typer

from fourfold.core.errors import FourfoldError
from fourfold_lab.cli import declared, shared
from fourfold_lab.evaluation.reports import Section, write_report
from fourfold_lab.files import check_outputs
from fourfold_lab.plots import check_plot_path


class HasJson(Protocol):
    def to_json(self) -> dict[str, Any]: ...


Result = TypeVar("Result", bound=HasJson)


def deliver(
    context: typer.Context,
    work: Callable[..., Result],
    sections: Callable[[Result], Sequence[Section]],
    title: str,
    agents: Iterable[object],
    draw: Callable[[Result], object] | None = None,
) -> None:
    """Check the outputs, call `work` with the command's flags, then draw, write the report and print.

    If `work` fails, its error's `partial` result is delivered. No output's failure keeps the others from being tried,
    and only then is any raised.
    """
    flags = context.params | declared.given(context)
    as_json, seed = flags.pop("as_json", False), flags.get("seed", 0)
    report, plot = (Path(path) if (path := flags.pop(name, None)) else None for name in ("report", "plot"))
    inputs = [*agents, flags.get("positions"), flags.get("vecnormalize")]
    check_outputs(inputs, report=report, plot=plot, record=flags.get("record"), traps=flags.get("traps"))
    if plot:
        check_plot_path(plot)
    failures: list[BaseException] = []
    try:
        with shared.progress_bar(context.info_name or "") as progress:
            result = work(progress=progress, **flags)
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
