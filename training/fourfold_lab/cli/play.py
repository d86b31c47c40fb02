"""`fourfold play`."""

from contextlib import ExitStack
from typing import Annotated

import typer

from fourfold.core.agent import LoadOptions
from fourfold.core.errors import FourfoldError, one_of
from fourfold_lab.cli import declared, shared, viewing


def command(
    context: typer.Context,
    game: Annotated[str, typer.Argument(metavar="GAME", help="quarto or uno-quatro.")],
    against: Annotated[
        str, typer.Option(metavar="AGENT", help=f"Takes every other seat: {shared.AGENT_HELP}")
    ] = "careful",
    seat: Annotated[str, typer.Option(metavar="N", help="Your seat, from 0, which acts first; or random.")] = "0",
    web: viewing.Web = False,
    port: viewing.Port = None,
    open_browser: viewing.OpenBrowser = None,
    record: shared.Record = None,
    position: Annotated[str | None, typer.Option(metavar="TEXT", help="Start from this position.")] = None,
    seed: Annotated[int | None, typer.Option(help="The same seed gives the same deals. Default: fresh ones.")] = None,
    colour: viewing.Colour = None,
) -> None:
    """Play against an agent, in the terminal or a browser."""
    from fourfold_lab.evaluation.records import RecordWriter
    from fourfold_lab.files import check_outputs
    from fourfold_lab.kits import kit_for
    from fourfold_lab.models.loading import game_of
    from fourfold_lab.play.session import Setup
    from fourfold_lab.play.terminal import Console, play_in_terminal

    viewing.check_web_flags(web, port, open_browser)
    flags = declared.given(context)
    loading = LoadOptions(
        flags.pop("sample", False),
        flags.pop("trust_code", False),
        flags.pop("device", "cpu"),
        flags.pop("vecnormalize", None),
    )
    check_outputs([against, loading.vecnormalize], record=record)
    chosen = game_of([against], game, flags)
    kit_for(chosen).require_display(web)
    seat = one_of("seat", seat.strip().lower(), [*map(str, range(chosen.players)), "random"])
    setup = Setup(
        chosen,
        against,
        seat=None if seat == "random" else int(seat),
        seed=seed,
        position=position,
        options=loading,
    )
    with ExitStack() as stack:
        if record is not None:
            setup.on_record = stack.enter_context(RecordWriter(record)).write
        stack.callback(setup.tally.flush)
        if web:
            from fourfold_lab.play.web.playing import play_app
            from fourfold_lab.play.web.server import serve

            serve(play_app(setup), port, viewing.wants_browser(open_browser))
        else:
            play_in_terminal(setup, Console(colour))
    if setup.tally.error:
        raise FourfoldError(setup.tally.error)
