"""`fourfold play` and `replay`."""

from pathlib import Path
from typing import Annotated

import typer

from fourfold.agents.specs import parse_agent
from fourfold.core.errors import FourfoldError, one_of, require_extra
from fourfold_lab.cli import flags
from fourfold_lab.files import check_outputs, write_whole
from fourfold_lab.kits import kit_for
from fourfold_lab.printing import printable

_GIF_REVIEW_SECONDS = 60.0
Web = Annotated[bool, typer.Option("--web", help="Use a browser instead of the terminal.")]
Port = Annotated[int | None, typer.Option(help="With --web: the port on 127.0.0.1. Default: 8044, or any free one.")]
OpenBrowser = Annotated[
    bool | None, typer.Option("--open/--no-open", help="With --web: open the page. Default: on a desktop.")
]
Colour = Annotated[
    bool | None,
    typer.Option("--colour/--no-colour", "--color/--no-color", help="Default: in a terminal, unless NO_COLOR is set."),
]


def play(
    game: flags.GameName,
    *,
    against: Annotated[
        str, typer.Option(metavar="AGENT", help=f"Takes every other seat: {flags.AGENT_HELP}")
    ] = "careful",
    seat: Annotated[str, typer.Option(metavar="N", help="Your seat, from 0, which acts first; or random.")] = "0",
    web: Web = False,
    port: Port = None,
    open_browser: OpenBrowser = None,
    record: flags.Record = None,
    position: Annotated[str | None, typer.Option(metavar="TEXT", help="Start from this position.")] = None,
    seed: Annotated[int | None, typer.Option(help="The same seed gives the same deals. Default: fresh ones.")] = None,
    colour: Colour = None,
    loading: flags.Loading,
    options: flags.GameOptions,
) -> None:
    """Play against an agent, in the terminal or a browser."""
    from fourfold_lab.evaluation.lineup import game_of
    from fourfold_lab.play.console import Console
    from fourfold_lab.play.session import Setup
    from fourfold_lab.play.terminal_game import TerminalGame

    _check_web_flags(web, port, open_browser, colour)
    check_outputs(record=record)
    spec = parse_agent(against, loading)
    chosen = game_of([spec], game, options, loading)
    kit_for(chosen).require_display(web)
    seat = one_of("seat", seat.strip().lower(), [*map(str, range(chosen.players)), "random"])
    own_seat = None if seat == "random" else int(seat)
    setup = Setup(chosen, spec, seat=own_seat, seed=seed, position=position, record=record)
    try:
        if web:
            from fourfold_lab.play.web import routes, server, thinking

            server.serve(routes.play_app(setup), port, open_browser)
        else:
            console = Console(colour)
            while TerminalGame(setup, console).run():
                console.say()
    finally:
        setup.tally.flush()
    if web:
        thinking.insist_on_exit(2 if setup.tally.error else 0)
    if setup.tally.error:
        raise FourfoldError(setup.tally.error)


def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What --record wrote.")],
    number: Annotated[
        int | None, typer.Option("--game", metavar="N", help="Begin with the file's Nth game, counted from 1.")
    ] = None,
    step: Annotated[int, typer.Option(metavar="N", min=0, help="Begin at this step of that game.")] = 0,
    losses: Annotated[
        bool, typer.Option("--losses", help="Only the games that the evaluated agent, you or --agent lost.")
    ] = False,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent's games.")] = None,
    only_list: Annotated[bool, typer.Option("--list", help="List the chosen games, a line each.")] = False,
    gif: Annotated[Path | None, typer.Option(metavar="FILE.gif", help="Draw the first chosen game as a GIF.")] = None,
    web: Web = False,
    port: Port = None,
    open_browser: OpenBrowser = None,
    colour: Colour = None,
) -> None:
    """Step through recorded games, with Quarto's mistakes marked."""
    from fourfold_lab.play.console import Console
    from fourfold_lab.play.gif import draw_gif
    from fourfold_lab.play.replay_list import NoLossesError, ReplayList
    from fourfold_lab.play.terminal_replay import Stepper, list_games

    if [only_list, web, gif is not None].count(True) > 1:
        raise FourfoldError("choose one of --list, --gif and --web")
    _check_web_flags(web, port, open_browser, colour)
    if step and (only_list or gif is not None):
        raise FourfoldError("--step has no effect here: it is for the terminal and the browser")
    if gif is not None and gif.suffix.lower() != ".gif":
        raise FourfoldError(f"the name after --gif must end in .gif, unlike {gif}")
    check_outputs([file], gif=gif)
    console = Console(colour)
    try:
        listed = ReplayList(file, losses=losses, agent=agent, start=number)
    except NoLossesError as answer:
        if gif is not None:
            raise
        console.say(str(answer))
        return
    if len(listed.records) < listed.chosen.total:
        typer.echo(printable(f"{listed.heading(listed.chosen)} are open; --game N opens those from N on."), err=True)
    if only_list:
        list_games(listed, console)
    elif gif is not None:
        write_whole(gif, draw_gif(listed.open(listed.start), _GIF_REVIEW_SECONDS))
        typer.echo(printable(f"Game {listed.start} is in {gif}"), err=True)
    elif web:
        from fourfold_lab.play.web import routes, server

        kit_for(listed.records[listed.start].game).require_display(web)
        server.serve(routes.replay_app(listed, step), port, open_browser)
    else:
        Stepper(listed, console).run(step)


def _check_web_flags(web: bool, port: int | None, open_browser: bool | None, colour: bool | None) -> None:
    if web:
        require_extra("web", "fastapi", "uvicorn")
    elif port is not None or open_browser:
        raise FourfoldError("--port and --open go with --web")
    if web and colour is not None:
        raise FourfoldError("--colour and --no-colour have no effect here: they are for the terminal")
