"""The PettingZoo environment."""

import copy
import pickle
import warnings

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, render_test, seed_test, state_test
from pettingzoo.utils.conversions import turn_based_aec_to_parallel

import fourfold
from fourfold import FourfoldError
from fourfold.interfaces import rendering

pytestmark = pytest.mark.filterwarnings("error")

#: Before its registry, PettingZoo warned about every Dict observation but those of its own games.
OLD_PETTINGZOO = not hasattr(pettingzoo, "make")
ABOUT_TO_WIN = "012./..../..../.... 3"


def history(env, choose, steps=10_000):
    """Play on, and return everything that the agents were shown."""
    shown = []
    for agent in env.agent_iter(steps):
        view, reward, terminated, truncated, info = env.last()
        shown.append((agent, view["observation"].tobytes(), reward, terminated, truncated, info))
        env.step(None if terminated or truncated else choose(view["action_mask"]))
    return shown


def test_pettingzoo_conformance(game):
    if OLD_PETTINGZOO:
        warnings.filterwarnings("ignore", "Observation (space for each agent probably|is not a NumPy)")
    api_test(fourfold.env(game), num_cycles=100)
    seed_test(lambda: fourfold.env(game), num_cycles=50)
    state_test(fourfold.env(game), turn_based_aec_to_parallel(fourfold.env(game)), num_cycles=50)


def test_pettingzoo_render_test(game, monkeypatch):
    monkeypatch.setattr(rendering, "RENDER_FPS", 0)  # No waiting between frames.
    render_test(lambda render_mode=None: fourfold.env(game, render_mode=render_mode))


@pytest.mark.skipif(OLD_PETTINGZOO, reason="this PettingZoo has no registry")
def test_registry():
    assert pettingzoo.make("aec", "fourfold/quarto-v0").unwrapped.game == fourfold.game("quarto")
    assert len(pettingzoo.make("aec", "fourfold/uno-quatro-v0", players=3).possible_agents) == 3


def test_every_step_keeps_the_contract_and_matches_the_batch(game, random_actions):
    env, batch = fourfold.env(game), fourfold.batch(game, 1, autoreset=False)
    assert env.observation_space("player_0") is env.observation_space("player_0")
    assert env.action_space("player_1") is env.action_space("player_1")
    for seed in range(3):
        env.reset(seed=seed, options={"unknown": 1})
        step = batch.reset(seed)
        while True:
            over = step.terminated[0] or step.truncated[0]
            for seat, agent in enumerate(env.possible_agents):
                view = env.observe(agent)
                assert env.observation_space(agent).contains(view)
                assert view["action_mask"].dtype == view["observation"].dtype == np.int8
                assert view["observation"].any()
                assert np.array_equal(view["observation"], batch.observe(seat)[0])
                assert view["action_mask"].any() == (agent == env.agent_selection and not over)
                assert env.terminations[agent] is bool(step.terminated[0])
                assert env.truncations[agent] is bool(step.truncated[0])
                assert env.rewards[agent] == pytest.approx(step.rewards[0, seat])
            assert env.state_space.contains(env.state())
            assert env.position() == batch.position()
            if over:
                break
            assert env.last()[1] == 0
            action = random_actions(env.last()[0]["action_mask"])
            env.step(action)
            step = batch.step([action])
        paid = {agent: reward for agent, _, reward, *_ in history(env, None)}
        assert [paid[agent] for agent in env.possible_agents] == pytest.approx(step.rewards[0].tolist())
        assert env.agents == []


def test_quarto_seats_act_twice_in_a_row():
    env = fourfold.env("quarto")
    env.reset()
    assert [agent[-1] for agent, *_ in history(env, np.argmax, 7)] == list("0110011")


def test_a_win_pays_everyone_at_once():
    env = fourfold.env("quarto")
    env.reset(options={"position": ABOUT_TO_WIN})
    env.step(3)
    assert env.rewards == {"player_0": 1, "player_1": -1}
    assert env.infos == {agent: {"forfeit": False, "winner": 0} for agent in env.possible_agents}
    assert all(env.terminations.values())


def test_the_time_limit_truncates_and_survives_resets():
    env = fourfold.env("uno-quatro", players=3, max_turns=2)
    for _ in range(2):
        env.reset()
        assert [shown[2:5] for shown in history(env, np.argmax)[-3:]] == [(0, False, True)] * 3
        assert env.position().endswith(" 1 over:-")


def test_views_and_infos_are_the_callers_own(game):
    env = fourfold.env(game)
    env.reset(seed=0)
    for view in (env.last()[0], env.observe("player_0")):
        view["observation"][:] = view["action_mask"][:] = 0
    env.last()[4].clear()
    view, *_, info = env.last()
    assert view["observation"].any() and view["action_mask"].any() and info


@pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["deepcopy", "pickle"]
)
def test_copies_in_mid_turn_continue_identically_and_independently(game, clone):
    env = fourfold.env(game)
    env.reset(seed=1)
    while game.phase(game.load(env.position())) not in ("swap", "give") or env.agent_selection == "player_0":
        history(env, np.argmax, 1)
    twin, before = clone(env), env.position()
    continued = history(twin, np.argmax)
    assert env.position() == before
    assert history(env, np.argmax) == continued
    env.reset()
    twin.reset()
    assert history(env, np.argmax) == history(twin, np.argmax)


def test_seeds_decide_the_deals():
    def deals(env, seed):
        env.reset(seed=seed)
        first = history(env, np.argmax)
        env.reset()
        return first, history(env, np.argmax)

    env = fourfold.env("uno-quatro")
    first, second = deals(env, 5)
    assert first != second
    assert deals(env, 6)[0] not in (first, second)
    assert deals(env, 5) == deals(fourfold.env("uno-quatro"), 5) == (first, second)
    assert deals(fourfold.env("uno-quatro"), None) != deals(fourfold.env("uno-quatro"), None)


def test_a_position_lasts_one_game_and_a_bad_one_changes_nothing():
    env = fourfold.env("quarto")
    env.reset(options={"position": ABOUT_TO_WIN})
    for options in ({"position": "nonsense"}, ABOUT_TO_WIN):
        with pytest.raises(FourfoldError):
            env.reset(options=options)
    assert env.position() == ABOUT_TO_WIN
    env.reset()
    assert env.position() == "..../..../..../.... -"


def test_calls_out_of_order():
    env = fourfold.env("quarto", render_mode="ansi")
    for call in (lambda: env.step(16), env.last, env.state, env.position, env.render, lambda: env.observe("player_0")):
        with pytest.raises(FourfoldError, match=r"reset\(\)"):
            call()
    env.reset(options={"position": ABOUT_TO_WIN})
    with pytest.raises(FourfoldError, match="Did you mean 'player_1'"):
        env.observe("player1")
    env.step(3)
    with pytest.raises(FourfoldError, match="only valid action is None"):
        env.step(4)
    history(env, None)
    with pytest.raises(FourfoldError, match=r"reset\(\)"):
        env.step(None)
