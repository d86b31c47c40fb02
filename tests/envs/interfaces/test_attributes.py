"""Assigning an environment's argument takes effect or raises."""

import copy

import gymnasium
import pytest

import fourfold
from fourfold import FourfoldError
from fourfold_lab import VersusVecEnv

QUARTO = "fourfold/Quarto-v0"
SINGLE_SEAT = {
    "single": lambda: gymnasium.make(QUARTO).unwrapped,
    "vector": lambda: gymnasium.make_vec(QUARTO, 2),
    "sb3": lambda: VersusVecEnv("quarto", 2),
}
#: Where the learner stands in seat 1, once `Last` has given the last piece.
GIVEN = "..../..../..../.... f"


class Last:
    def act(self, observations, action_masks):
        return 31 - action_masks[:, ::-1].argmax(axis=1)


@pytest.mark.parametrize("make", SINGLE_SEAT.values(), ids=SINGLE_SEAT)
def test_what_can_change_takes_effect(make):
    env, opponent = copy.deepcopy(make()), Last()
    env.opponent = opponent
    env.seat = 1
    env.render_mode = "ansi"
    for _ in range(10):
        env.reset()
        assert env.position() == GIVEN
    assert (env.opponent, env.seat, env.render_mode) == (opponent, 1, "ansi")
    assert "left:" in str(env.render())
    env.random_openings = True
    env.reset()
    assert env.position().count(".") == 14
    for name in ("opponent", "seat", "render_mode", "random_openings"):
        with pytest.raises(FourfoldError):
            setattr(env, name, 7)


@pytest.mark.parametrize(
    ("make", "names"),
    [
        (SINGLE_SEAT["single"], "game squares on_illegal positions observation"),
        (SINGLE_SEAT["vector"], "game squares on_illegal positions observation num_envs autoreset_mode"),
        (SINGLE_SEAT["sb3"], "game squares on_illegal positions observation num_envs"),
        (lambda: fourfold.batch("quarto", 2), "game squares on_illegal positions size threads"),
        (lambda: fourfold.env("quarto"), "on_illegal positions observation"),
    ],
    ids=[*SINGLE_SEAT, "batch", "aec"],
)
def test_what_cannot_change_is_refused(make, names):
    env = copy.deepcopy(make())
    for name in names.split():
        with pytest.raises(FourfoldError, match=f"make another with {name}="):
            setattr(env, name, getattr(env, name))


def test_gymnasiums_setters_reach_the_environment():
    envs = gymnasium.make_vec(QUARTO, 2, vectorization_mode="sync")
    envs.set_attr("opponent", Last())
    envs.set_attr("seat", [0, 1])
    envs.reset()
    assert envs.call("position") == ("..../..../..../.... -", GIVEN)
    with pytest.raises(FourfoldError, match="cannot change"):
        envs.set_attr("squares", True)


def test_an_argument_is_set_through_wrappers():
    env = gymnasium.make("fourfold/Quarto-v0")
    env.set_wrapper_attr("seat", 1)
    assert {env.reset(seed=seed)[1]["seat"] for seed in range(10)} == {1}
