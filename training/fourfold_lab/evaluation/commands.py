"""What all commands promise: a result holds its warnings, and an error holds the result so far."""

import functools
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar

from fourfold.core.errors import collected_warnings
from fourfold_lab.evaluation.results import Result

Arguments = ParamSpec("Arguments")
AnyResult = TypeVar("AnyResult", bound=Result)
#: Called as `progress(done, total)`.
Progress = Callable[[Any, Any], object]


@dataclass(frozen=True)
class Outcome(Generic[AnyResult]):
    #: None only if the error came before there was any.
    result: AnyResult | None
    #: What cut the command short, if anything did.
    error: BaseException | None = None


def command(run: Callable[Arguments, Outcome[AnyResult]]) -> Callable[Arguments, AnyResult]:
    """Make a function return its outcome's result, or else raise its error with that result as `partial`.

    The current folder is restored, in case an agent has changed it.
    """

    @functools.wraps(run)
    def deliver(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> AnyResult:
        with chdir(Path.cwd()), collected_warnings() as warnings:
            try:
                outcome = run(*arguments, **keywords)
            except BaseException as error:
                outcome = Outcome(None, error)
        result = None if outcome.result is None else replace(outcome.result, warnings=tuple(warnings))
        if outcome.error is not None:
            vars(outcome.error)["partial"] = result  # Any error gets one, though only a `FourfoldError` declares it.
            raise outcome.error
        assert result is not None
        return result

    return deliver
