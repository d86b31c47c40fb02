"""The `planes` and `lookahead` observations."""

import hashlib
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test

import fourfold
from fourfold import FourfoldError
from fourfold.core.encodings import Encoder
from fourfold_lab.models.network_agent import sample_positions

each_form = pytest.mark.parametrize("name", ["planes", "lookahead"])


@each_form
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_interface_shows_the_encoding_of_its_flat_twin(game, name, random_actions):
    env_id = f"fourfold/{game.gymnasium_name}-v0"
    api_test(fourfold.env(game, observation=name), num_cycles=30)
    check_env(gymnasium.make(env_id, observation=name, **game.options).unwrapped, skip_render_check=True)

    twins = [
        gymnasium.make_vec(env_id, 3, observation=form, autoreset_mode="SameStep", **game.options)
        for form in ("flat", name)
    ]
    flat, own = (twin.reset(seed=1) for twin in twins)
    for _ in range(30):
        assert np.array_equal(game.encode(flat[0], name), own[0])
        assert twins[1].observation_space.contains(own[0])
        actions = random_actions(flat[-1]["action_mask"])
        flat, own = (twin.step(actions) for twin in twins)

    twins = [fourfold.env(game, observation=form) for form in ("flat", name)]
    for twin in twins:
        twin.reset(seed=1)
    twins[1] = pickle.loads(pickle.dumps(twins[1]))
    for agent in twins[0].possible_agents:
        flat, own = (twin.observe(agent)["observation"] for twin in twins)
        assert np.array_equal(game.encode(flat[None], name)[0], own)
    assert np.array_equal(*(twin.state() for twin in twins))


def test_planes_are_the_board_and_then_a_plane_for_every_other_value(game):
    observations = sample_positions(game, 50)[0]
    planes, board = game.encode(observations, "planes"), game.views(observations)["board"]
    assert np.array_equal(planes[:, : board.shape[1]], board)
    assert (planes[:, board.shape[1] :] == observations[:, board[0].size :, None, None]).all()
    assert np.array_equal(Encoder(game, "planes").flat(planes.reshape(50, -1)), observations)


def test_a_player_who_is_not_to_act_has_no_lookahead():
    env = fourfold.env("quarto", observation="lookahead")
    env.reset(options={"position": "012./..../..../.... 3"})
    assert [bool(env.observe(agent)["observation"].any()) for agent in env.agents].count(True) == 1


def after_each_action(game, observation, mask):
    batch = fourfold.batch(game, int(mask.sum()), autoreset=False)
    batch.set_states(game.states_from(observation[None]))
    return batch.step(np.flatnonzero(mask))


@pytest.mark.parametrize("squares", [False, True])
def test_quartos_lookahead_is_what_playing_on_shows(squares):
    game = fourfold.game("quarto", squares=squares)

    def worth(observation, mask, depth):
        """For each action: 1 if it wins, -1 if it must lose at once, and else 0; and its threat."""
        step, found = after_each_action(game, observation, mask), []
        for action, seen, legal, over, paid in zip(
            np.flatnonzero(mask), *step[:2], step.terminated, step.rewards, strict=True
        ):
            later = [] if over or not depth else worth(seen, legal, depth - 1)
            if not later:
                found.append((paid[0], 0))
            elif action < 16:
                found.append(max(later))
            else:
                loses = any(outcome == 1 for outcome, _ in later)
                found.append((-1, 0) if loses else (0, np.mean([outcome == -1 for outcome, _ in later])))
        return found

    observations, masks = sample_positions(game, 120)
    late = np.flatnonzero(game.views(observations)["available"].sum(axis=1) <= 6)[:4]
    for observation, mask in zip(observations[late], masks[late], strict=True):
        numbers = game.encode(observation[None], "lookahead").reshape(32, 2)
        assert numbers[mask] == pytest.approx(np.array(worth(observation, mask, 3 + mask[:16].any())), abs=1e-6)
        assert not numbers[~mask].any()
    assert len(late) == 4


def test_uno_quatros_lookahead_marks_greedys_wins_and_the_chance_of_a_reply():
    game = fourfold.game("uno-quatro")
    observations, masks = sample_positions(game, 600)
    numbers = game.encode(observations, "lookahead").reshape(-1, 48, 2)
    can_win = (numbers[:, :, 0] == 1).any(axis=1)
    assert (numbers[np.arange(600), fourfold.agent("greedy", game, 0).act(observations, masks), 0] == 1)[can_win].all()
    assert can_win.any()

    row, action = np.unravel_index(np.where(np.arange(48) < 21, numbers[:, :, 0], 0).argmin(), masks.shape)
    batch = fourfold.batch(game, 2000, autoreset=False)
    batch.set_states(game.states_from(observations[row : row + 1].repeat(2000, axis=0)))
    step = batch.step(np.full(2000, action))
    replies = game.encode(step.observation, "lookahead").reshape(-1, 48, 2)[:, :, 0]
    assert (step.seat == 1).all()
    assert (replies == 1).any(axis=1).mean() == pytest.approx(-numbers[row, action, 0], abs=0.04)


@pytest.mark.both_builds
@pytest.mark.parametrize(("game", "digest"), [("quarto", "6e5d6bce1dd200fa"), ("uno-quatro", "f0977ca3838a69f5")])
def test_lookahead_is_fixed_within_the_games_version(game, digest):
    numbers = (game := fourfold.game(game)).encode(sample_positions(game, 500)[0], "lookahead")
    assert hashlib.sha256((numbers * 1000).round().astype(np.int16)).hexdigest()[:16] == digest


def test_a_misspelt_form_is_named():
    with pytest.raises(FourfoldError, match="Did you mean 'planes'"):
        gymnasium.make("fourfold/Quarto-v0", observation="plane")
