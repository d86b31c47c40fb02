"""`fourfold replay`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fourfold.core.errors import FourfoldError
from fourfold_lab.cli import viewing
from fourfold_lab.files import check_outputs, write_whole
from fourfold_lab.printing import printable

_GIF_REVIEW_SECONDS = 60.0


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What --record wrote.")],
    number: Annotated[
        int | None, typer.Option("--game", metavar="N", help="Begin with the file's Nth game, counted from 1.")
    ] = None,
    losses: Annotated[
        bool, typer.Option("--losses", help="Only the games that the evaluated agent, you or --agent lost.")
    ] = False,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent's games.")] = None,
    only_list: Annotated[bool, typer.Option("--list", help="List the chosen games, a line each.")] = False,
    gif: Annotated[Path | None, typer.Option(metavar="FILE.gif", help="Draw the first chosen game as a GIF.")] = None,
    web: viewing.Web = False,
    port: viewing.Port = None,
    open_browser: viewing.OpenBrowser = None,
    colour: viewing.Colour = None,
) -> None:
    """Step through recorded games, with Quarto's mistakes marked."""
    from fourfold_lab.kits import kit_for
    from fourfold_lab.play import animation, replays, terminal
    from fourfold_lab.play.terminal import Console

    if only_list + web + (gif is not None) > 1:
        raise FourfoldError("choose one of --list, --gif and --web")
    viewing.check_web_flags(web, port, open_browser)
    if gif is not None and gif.suffix.lower() != ".gif":
        raise FourfoldError(f"the name after --gif must end in .gif, unlike {gif}")
    check_outputs([file], gif=gif)
    console = Console(colour)
    try:
        listed = replays.ReplayList(file, losses=losses, agent=agent, start=number)
    except replays.NoLossesError as answer:
        if gif is not None:
            raise
        console.say(str(answer))
        return
    if len(listed.records) < listed.chosen.total:
        typer.echo(printable(f"{listed.heading(listed.chosen)} are open; --game N opens those from N on."), err=True)
    if only_list:
        terminal.list_games(listed, console)
    elif gif is not None:
        replay = listed.open(listed.start)
        write_whole(gif, animation.gif(replay, replay.review(_GIF_REVIEW_SECONDS)))
        typer.echo(printable(f"Game {replay.number} is in {gif}"), err=True)
    elif web:
        from fourfold_lab.play.web.replaying import replay_app
        from fourfold_lab.play.web.server import serve

        kit_for(listed.records[listed.start].game).require_display(web)
        serve(replay_app(listed), port, viewing.wants_browser(open_browser))
    elif console.typing and not sys.stdout.isatty():  # Such as into a pager, where nobody would see a prompt.
        terminal.Stepper(listed, console).print_rest()
    else:
        terminal.Stepper(listed, console).run()
