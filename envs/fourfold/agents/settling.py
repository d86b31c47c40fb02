"""Settles the game that some agents are to play."""

from collections.abc import Mapping, Sequence
from typing import Any

from fourfold.agents.specs import AgentSpec
from fourfold.core import Game, find_game
from fourfold.core.errors import FourfoldError


def settle_game(specs: Sequence[AgentSpec], game: Game | str | None, options: Mapping[str, Any]) -> Game:
    """Return the game to play. A rule that is not given comes from the agents that have a game, which must agree on it.

    A `Game` gives all of its options, and a name none. A limit such as `max_turns` never comes from an agent.
    """
    if isinstance(game, Game):
        return find_game(game, **options)
    named = find_game(_own_game(specs).without_limits() if game is None else game, **options)
    # An agent of another game is refused when it is built.
    own_games = {spec: spec.game for spec in specs if spec.game and spec.game.id == named.id}
    if not own_games:
        return named
    open_rules = [name for name in named.declared() if name not in (*options, *named.limit_options)]
    for spec in own_games:
        missing = [name for name in open_rules if name in spec.missing_options]
        if missing:
            raise _missing_rules(spec, named, missing)
    return find_game(named, **{name: _agreed_value(name, own_games) for name in open_rules})


def _own_game(specs: Sequence[AgentSpec]) -> Game:
    for spec in specs:
        if spec.game:
            return spec.game
    # A plug-in's agent tells its game only once it is built. Any other name gets its own error here.
    game = getattr(specs[0].build(None, 0), "game", None)
    if not isinstance(game, Game):
        raise FourfoldError(f"agent {specs[0].label} needs a game: give one, as with --game quarto")
    return game


def _agreed_value(option: str, own_games: Mapping[AgentSpec, Game]) -> Any:
    (first, game), *others = own_games.items()
    for other, other_game in others:
        if other_game.options[option] != game.options[option]:
            raise FourfoldError(
                f"{first.label} and {other.label} were trained with different {option}; choose with {_flag(option)}"
            )
    return game.options[option]


def _missing_rules(spec: AgentSpec, game: Game, missing: list[str]) -> FourfoldError:
    choices = []
    for option in missing:
        declared = game.declared()[option]
        if declared.kind is bool:
            choices.append(f"{_flag(option)} or {_flag(f'no_{option}')}")
        else:
            choices.append(f"{_flag(option)} ({declared.help.rstrip('.')})")
    return FourfoldError(
        f"{spec.label} does not say which rules it was trained under. Give {'; '.join(choices)}. "
        f'In Python, give the same as keywords, or the whole game, as fourfold.game("{game.name}")'
    )


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"
