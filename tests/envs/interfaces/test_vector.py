"""The native Gymnasium vector environment."""

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import RecordEpisodeStatistics, vector

from fourfold import FourfoldError
from fourfold.interfaces.vector import VersusVectorEnv

QUARTO = "fourfold/Quarto-v0"


class Last:
    def act(self, observations, action_masks):
        return np.argmax(action_masks * np.arange(1, 33), axis=1)


def assert_same(ours, theirs):
    """Compare infos where Gymnasium's own `_key` masks say that a row has a value."""
    assert set(ours) == set(theirs)
    for key in (key for key in theirs if not key.startswith("_")):
        present = theirs[f"_{key}"]
        assert np.array_equal(ours[f"_{key}"], present)
        if isinstance(theirs[key], dict):
            assert_same(ours[key], theirs[key])
        else:
            assert np.array_equal(np.stack(ours[key][present]), np.stack(theirs[key][present])), key


@pytest.mark.parametrize("mode", AutoresetMode)
def test_it_matches_gymnasiums_own_vector_env(mode, random_actions):
    settings = {"opponent": Last(), "seat": 1, "on_illegal": "raise"}
    ours = gymnasium.make_vec(QUARTO, 5, autoreset_mode=mode, **settings)
    theirs = SyncVectorEnv([lambda: gymnasium.make(QUARTO, **settings)] * 5, autoreset_mode=mode)
    assert isinstance(ours, VersusVectorEnv)
    assert ours.metadata["autoreset_mode"] is mode
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    infos, games = ours.reset(seed=0)[1], 0
    assert_same(infos, theirs.reset(seed=0)[1])
    for _ in range(60):
        assert np.array_equal(ours.action_masks(), infos["action_mask"])
        actions = random_actions(infos["action_mask"])
        (*arrays, infos), (*expected, expected_infos) = ours.step(actions), theirs.step(actions)
        assert all(np.array_equal(a, b) and a.dtype == b.dtype for a, b in zip(arrays, expected, strict=True))
        assert_same(infos, expected_infos)
        games += arrays[2].sum()
        if mode is AutoresetMode.DISABLED and arrays[2].any():
            with pytest.raises(FourfoldError, match="is over"):
                ours.step(actions)
            observations, infos = ours.reset(options={"reset_mask": arrays[2]})
            assert np.array_equal(observations, theirs.reset(options={"reset_mask": arrays[2]})[0])
    assert games > 10


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_rewards_and_seeds(game, mode, random_actions):
    env = VersusVectorEnv(game, 16, autoreset_mode=mode, on_illegal="raise")

    def run(seed):
        infos, seen = env.reset(seed=seed)[1], []
        for _ in range(30):
            observations, rewards, terminated, _, infos = env.step(infos["action_mask"].argmax(1))
            final = infos.get("final_info", infos)
            lost = np.where(final["winner"] < 0, 0, -1 / (game.players - 1))
            assert np.array_equal(rewards, np.where(final["winner"] == final["seat"], 1, lost) * terminated)
            assert env.observation_space.contains(observations)
            seen.append((observations.tobytes(), rewards.any()))
        return seen

    first = run(0)
    assert any(paid for _, paid in first)
    assert run(1) != first == run(0)
    assert run(list(range(16))) == run(list(range(16))) != first


def test_runs_with_neighbouring_seeds_share_no_deal():
    env = gymnasium.make_vec("fourfold/UnoQuatro-v0", 64)
    deals = {env.position(row) for seed in (0, 1) if env.reset(seed=seed) for row in range(64)}
    assert len(deals) == 128


@pytest.mark.parametrize("ignored", [0, -1, 999])
def test_the_action_after_an_ending_is_ignored(ignored):
    env = gymnasium.make_vec(QUARTO, 2, on_illegal="raise")
    assert env.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    env.reset(options={"position": "012./..../..../.... 3"})
    assert env.step([3, 4])[2].tolist() == [True, False]
    _, rewards, terminated, _, infos = env.step([ignored, 31])
    assert (rewards[0], terminated[0]) == (0, False)
    assert infos["action_mask"][0].any()


def test_wrappers():
    with pytest.raises(gymnasium.error.Error, match="wrappers"):
        gymnasium.make_vec(QUARTO, 2, wrappers=[RecordEpisodeStatistics])
    for env in (
        gymnasium.make_vec(QUARTO, 2, vectorization_mode="sync", wrappers=[RecordEpisodeStatistics]),
        vector.RecordEpisodeStatistics(gymnasium.make_vec(QUARTO, 2)),
    ):
        env.reset(options={"position": "012./..../..../.... 3"})
        assert env.step(np.array([3, 3]))[4]["episode"]["r"].tolist() == [1, 1]


def test_a_frame_for_each_row():
    env = gymnasium.make_vec(QUARTO, 3, render_mode="rgb_array")
    env.reset(seed=0)
    assert [frame.ndim for frame in env.render()] == [3, 3, 3]


def test_refusals():
    env = gymnasium.make_vec(QUARTO, 2)
    for call in (
        lambda: env.step([16, 16]),
        env.action_masks,
        lambda: env.reset(options={"reset_mask": np.array([True, False])}),
    ):
        with pytest.raises(FourfoldError, match="reset"):
            call()
    env.reset()
    for call in (lambda: env.step([16]), lambda: env.reset(options={"reset_mask": [0, 1]}), lambda: env.reset(seed=-1)):
        with pytest.raises(FourfoldError):
            call()
