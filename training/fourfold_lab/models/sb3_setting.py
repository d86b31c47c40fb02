"""The setting that a Stable-Baselines3 model learned in, as far as its zip shows it. A fact is known or missing."""

import re
from dataclasses import dataclass

import numpy as np

from fourfold.core import Array, Game, find_game
from fourfold.core.encodings import Encoder, encoder_of_shape
from fourfold.core.errors import FourfoldError, quoted
from fourfold.core.registry import all_games, tagged_game
from fourfold.interfaces.scores import SCORE_LIMIT
from fourfold_lab.models.sb3_archive import Archive

AS_A_PLAYER = (
    "To score it, write a player whose choose(observation, action_mask) calls the model, "
    "and give that, as an object or as module:factory"
)


@dataclass(frozen=True)
class Setting:
    #: Where an option is missing, this has its default.
    game: Game
    missing_options: tuple[str, ...]
    #: The form of its observations: "flat", "planes" or "lookahead".
    form: str
    #: The form of its actions: "index" or "scores".
    action: str
    #: Whether VecNormalize changed the observations that it learned from. None if that is missing.
    is_normalised: bool | None
    #: What it was last shown, `[n, size]`. SB3 drops these when a model is given another environment.
    last_seen: Array | None


def read_setting(archive: Archive, game: Game | None = None) -> Setting:
    """Read a zip's setting, or refuse a model that cannot be played in it. A live model's environment gives `game`."""
    game = game or _named_game(archive)
    encoder, action = _forms(archive, game)
    _require_known_algorithm(archive, action)
    missing = set() if game else set(encoder.game.declared()) - set(encoder.game.limit_options)

    last_seen = archive.rows("_last_obs", encoder.high.size)
    # Under VecNormalize, SB3 keeps those of the last reset, or for an off-policy algorithm those of the last step.
    # Without it, an off-policy algorithm keeps those of the step before, and any other keeps none.
    originals = archive.rows("_last_original_obs", encoder.high.size)
    is_normalised = _is_normalised(archive, encoder, last_seen, originals)
    raw = last_seen if is_normalised is False else originals

    # These outrank the tag, which version 0.2.0 left stale after `load(env=)` with another number of players.
    counts = _player_counts(encoder, raw)
    if len(counts) == 1:
        missing.discard("players")
        encoder = Encoder(find_game(encoder.game, players=counts.pop()), encoder.name)
    elif counts:
        missing.add("players")
        raw = None
    if _was_changed(archive, encoder, raw):
        raise FourfoldError(f"a wrapper changed the observations that it was trained on. {AS_A_PLAYER}")
    return Setting(
        game=encoder.game,
        missing_options=tuple(sorted(missing)),
        form=encoder.name,
        action=action,
        is_normalised=is_normalised,
        last_seen=last_seen,
    )


def _require_known_algorithm(archive: Archive, action: str) -> None:
    if action == "scores" and archive.is_off_policy:
        raise FourfoldError(
            "it learned scores from a replay buffer, as SAC and TD3 do, and fourfold plays scores only from PPO, "
            f"RecurrentPPO, A2C and TRPO. {AS_A_PLAYER}"
        )
    if "n_delta" in archive.attributes:
        raise FourfoldError(f"ARS learns no values or probabilities. {AS_A_PLAYER}")


def _named_game(archive: Archive) -> Game | None:
    if game := tagged_game(archive.fields("observation_space")):
        return game
    arguments = archive.fields("policy_kwargs")
    if archive.is_ours and isinstance(arguments.get("options"), dict):  # Version 0.1.0 tagged no space.
        return find_game(arguments.get("game", ""), **arguments["options"]).without_limits()
    return None


def _forms(archive: Archive, game: Game | None) -> tuple[Encoder, str]:
    """Find the model's forms of observation and action: in its own game if that is known, or else in any."""
    observations, actions = archive.fields("observation_space"), archive.fields("action_space")
    for candidate in [game] if game else [kind() for kind in all_games().values()]:
        action = _action_form(archive, candidate)
        if action and (encoder := encoder_of_shape(candidate, observations.get("_shape"))):
            return encoder, action
    raise FourfoldError(
        "it is for another game, or a wrapper changed its spaces: its observations are "
        f"{_space_in_words(observations)}, and its actions {_space_in_words(actions)}, "
        f"as in none of fourfold's Gymnasium environments. {AS_A_PLAYER}"
    )


def _action_form(archive: Archive, game: Game) -> str | None:
    """Return the form of a model's actions, or None if they are not those of the game."""
    space = archive.fields("action_space")
    if str(space.get("n")) == str(game.action_count) and str(space.get("start", 0)) == "0":
        return "index"
    if space.get("_shape") != [game.action_count] or "low" not in space:
        return None
    if _bounds(space, "low") != {-SCORE_LIMIT} or _bounds(space, "high") != {SCORE_LIMIT}:
        raise FourfoldError(
            f"a wrapper rescaled its actions, or made them: their bounds are not {-SCORE_LIMIT:g} and "
            f'{SCORE_LIMIT:g}, as with action="scores". {AS_A_PLAYER}'
        )
    return "scores"


def _bounds(space: dict[str, object], end: str) -> set[float]:
    """SB3 writes a `Box`'s bounds as NumPy prints them, with the middle of a long array left out."""
    return set(map(float, re.findall(r"-?inf|-?\d[\d.e+-]*", str(space.get(end)))))


def _space_in_words(space: dict[str, object]) -> str:
    full_name = str(space.get(":type:", "space"))  # As in "<class 'gymnasium.spaces.box.Box'>".
    kind = re.sub(r"\W", "", full_name.rpartition(".")[2])[:30]
    if kind == "GameSpace":
        kind = "Box"
    if "n" in space:  # SB3 stores a NumPy integer as text.
        return f"a {kind} of " + quoted(space["n"]).strip("'")
    return f"a {kind} of shape {quoted(space['_shape'])}" if space.get("_shape") else f"a {kind}"


def _is_normalised(archive: Archive, encoder: Encoder, last_seen: Array | None, originals: Array | None) -> bool | None:
    if archive.is_ours or originals is None:
        return False
    if last_seen is None:
        return None
    if not encoder.looks_raw(last_seen):
        return True
    if encoder.name != "lookahead":  # `_was_changed` goes on to require valid positions, which no scaling gives.
        return False
    # A normalised `lookahead` can look raw, so only the originals of the very same step can tell.
    if not archive.is_off_policy or originals.shape != last_seen.shape:
        return None
    if np.array_equal(originals, last_seen):
        return False
    # Normalising turns no other number into 0. So these originals are of the step before, as without VecNormalize.
    if originals[last_seen == 0].any():
        return False
    return None


def _player_counts(encoder: Encoder, raw: Array | None) -> set[int]:
    """Return the numbers of players that some observations show, if their form shows that."""
    flat = None if raw is None else encoder.flat(raw)
    if flat is None or "players" not in encoder.game.observed_options:
        return set()
    shown = np.unique(encoder.game.views(flat).get("players", []))
    low, high = encoder.game.declared()["players"].allowed
    return {int(count) for count in shown if count in range(low, high + 1)}


def _was_changed(archive: Archive, encoder: Encoder, raw: Array | None) -> bool:
    """Tell whether a wrapper other than VecNormalize shows. One that kept the space and the range does not."""
    if raw is not None and not encoder.could_give(raw):
        return True
    if raw is not None and encoder.name != "lookahead":  # Only the game itself gives valid positions.
        return False
    space = archive.fields("observation_space")
    has_own_bounds = _bounds(space, "low") == {encoder.low} and _bounds(space, "high") <= set(encoder.high.flat)
    lost_fractions = encoder.name == "lookahead" and "float" not in str(space.get("dtype"))
    return lost_fractions or not has_own_bounds
