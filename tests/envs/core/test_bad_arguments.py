"""No argument to a public function reaches compiled code unchecked."""

import contextlib
import itertools

import numpy as np
import pytest

import fourfold
from fourfold import FourfoldError
from fourfold.core.agent import BASELINES
from fourfold.core.limits import MAX_BATCH, MAX_THREADS
from fourfold.interfaces.gymnasium import VersusEnv
from fourfold.interfaces.vector import VersusVectorEnv

QUARTO, UNO_QUATRO = fourfold.game("quarto"), fourfold.game("uno-quatro")
JUNK = [
    *(-1, 2**200, 1.5, np.nan, "x", b"x", object(), {1: 2}, [[1], [2, 3]], ["x"], [None], range(10**12), range(10**30)),
    *(np.array(1.0), np.zeros((2, 2, 2), int), np.broadcast_to(np.int8(0), 10**12), np.zeros(1, [("a", "i8")])),
]


def started(env):
    env.reset(seed=0)
    return env


def calls(game):
    state, step = game.load(started(fourfold.env(game)).position()), fourfold.batch(game, 2).reset()
    batch, agent = started(fourfold.batch(game, 2)), fourfold.agent("greedy", game)
    aec, single, vector = map(started, (fourfold.env(game), VersusEnv(game), VersusVectorEnv(game, 2)))
    return {
        "game": fourfold.game,
        **{f"option {name}": lambda x, name=name: fourfold.game(game, **{name: x}) for name in game.declared()},
        **{name: getattr(game, name) for name in ("load", "position", "rewards", "phase", "views", "new_states")},
        "describe state": lambda x: game.describe(x, 0),
        "describe action": lambda x: game.describe(state, x),
        "load seed": lambda x: game.load(aec.position(), x),
        "batch size": lambda x: fourfold.batch(game, x),
        **{
            f"batch {name}": lambda x, name=name: fourfold.batch(game, 1, **{name: x})
            for name in ("seed", "threads", "on_illegal")
        },
        **{f"batch {name}": getattr(batch, name) for name in ("step", "reset", "observe", "position")},
        "batch step where": lambda x: batch.step([16, 16], where=x),
        "batch reset where": lambda x: batch.reset(where=x),
        "batch reset position": lambda x: batch.reset(position=x),
        **{f"aec {name}": getattr(aec, name) for name in ("step", "reset", "observe")},
        "render_mode": lambda x: fourfold.env(game, render_mode=x),
        "seat": lambda x: VersusEnv(game, seat=x),
        "num_envs": lambda x: VersusVectorEnv(game, x),
        "autoreset_mode": lambda x: VersusVectorEnv(game, autoreset_mode=x),
        "single step": single.step,
        "single seed": lambda x: single.reset(seed=x),
        "single opponent": single.set_opponent,
        "vector step": vector.step,
        "vector position": vector.position,
        "vector reset_mask": lambda x: vector.reset(options={"reset_mask": x}),
        "agent seed": agent.seed,
        "observations": lambda x: agent.act(x, step.action_mask),
        "masks": lambda x: agent.act(step.observation, x),
    }


@pytest.mark.parametrize("game", [QUARTO, UNO_QUATRO], ids=str)
def test_junk_gets_a_clear_error_everywhere(game):
    unclear = []
    for (name, call), junk in itertools.product(calls(game).items(), JUNK):
        try:
            call(junk)
            unclear.append((name, junk, "accepted"))
        except FourfoldError:
            pass
        except Exception as error:
            unclear.append((name, junk, error))
    assert not unclear, "\n".join(repr(each)[:200] for each in unclear)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fourfold.game("quatro"), "Did you mean 'quarto'"),
        (lambda: fourfold.game("quarto-v1"), "version 0"),
        (lambda: fourfold.game("quarto", players=2), "unknown quarto option 'players'"),
        (lambda: fourfold.env("uno-quatro", player=3), "Did you mean 'players'"),
        (lambda: fourfold.game("uno-quatro", players=5), "from 2 to 4"),
        (lambda: fourfold.game("uno-quatro", players=1), "from 2 to 4"),
        (lambda: fourfold.game("uno-quatro", max_turns=0), "from 1 to 10,000"),
        (lambda: fourfold.game("uno-quatro", max_turns=10_001), "from 1 to 10,000"),
        (lambda: fourfold.game("uno-quatro", tiles=["R0"] * 11), "12 to 64"),
        (lambda: fourfold.game("uno-quatro", tiles=["R0"] * 65), "12 to 64"),
        (lambda: fourfold.game("uno-quatro", tiles=itertools.repeat("R0")), "12 to 64"),
        (lambda: fourfold.game("uno-quatro", tiles=["R9"] * 12), "unknown tile 'R9'"),
        (lambda: fourfold.batch("quarto", 0), "from 1 to 2,000,000"),
        (lambda: fourfold.batch("quarto", MAX_BATCH + 1), "from 1 to 2,000,000"),
        (lambda: fourfold.batch("quarto", 1, threads=MAX_THREADS + 1), "from 1 to 1,024"),
        (lambda: fourfold.batch("quarto", 1).step([16]), "reset"),
        (lambda: fourfold.batch("quarto", 1).observe(0), "reset"),
        (lambda: fourfold.batch("quarto", 2).reset(where=[0]), "every row"),
        (lambda: started(fourfold.batch("quarto", 2)).step([16, 16], where=[0, 0]), "distinct rows"),
        (lambda: started(fourfold.batch("quarto", 2)).step([16], where=[2]), "distinct rows"),
        (lambda: started(fourfold.batch("quarto", 2)).step([16], where=[-1]), "distinct rows"),
        (lambda: started(fourfold.batch("quarto", 2)).step([16], where=[True]), "shape"),
        (lambda: started(fourfold.batch("quarto", 2)).step([16]), "expected 2 actions"),
        (lambda: started(fourfold.batch("quarto", 2)).step([True, True]), "integers"),
        (lambda: VersusEnv("quarto").step(16), "reset"),
        (lambda: VersusEnv("quarto", seat=2), "from 0 to 1"),
        (lambda: UNO_QUATRO.position(QUARTO.new_states(1)[0]), "one UNO Quatro state"),
        (lambda: fourfold.agent("random", "quarto").act(np.zeros((1, 155)), np.zeros((1, 32))), "empty"),
        (lambda: fourfold.agent("random", "quarto").act(np.zeros((1, 155)), np.ones((2, 32))), "2 action masks"),
        (lambda: fourfold.agent("random", "quarto").act(np.full((1, 155), 256), np.ones((1, 32))), "int8"),
    ],
)
def test_errors_name_the_cause(call, cause):
    with pytest.raises(FourfoldError, match=cause):
        call()


def test_a_game_cannot_be_changed_after_its_options_were_checked():
    with pytest.raises(AttributeError, match="does not change"):
        fourfold.game("uno-quatro").players = 9


def layouts(array):
    read_only = array.copy()
    read_only.flags.writeable = False
    unaligned = np.frombuffer(bytearray(1) + array.tobytes(), array.dtype, offset=1).reshape(array.shape)
    strided, reversed_twice = np.repeat(array, 2, axis=-1)[..., ::2], array[::-1].copy()[::-1]
    return [
        read_only,
        unaligned,
        strided,
        reversed_twice,
        np.asfortranarray(array),
        array.astype(">i4"),
        array.tolist(),
    ]


def test_any_memory_layout_gives_the_same_result(game):
    batch, agent = fourfold.batch(game, 6), fourfold.agent("greedy", game, seed=0)
    step = batch.reset(seed=0)
    actions = agent.act(step.observation, step.action_mask)
    after = batch.step(actions)
    for observations, masks, same_actions in zip(
        *map(layouts, (step.observation, step.action_mask, actions)), strict=True
    ):
        agent.seed(0)
        assert np.array_equal(agent.act(observations, masks), actions)
        batch.reset(seed=0)
        assert all(map(np.array_equal, batch.step(same_actions), after))
    assert agent.act(step.observation[:0], step.action_mask[:0]).shape == (0,)


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize("game", [QUARTO, fourfold.game("uno-quatro", players=3)], ids=["quarto", "uno-quatro"])
def test_observations_that_no_game_produces_are_refused_or_answered_legally(game, name, random_actions):
    rng, agent, batch = np.random.default_rng(0), fourfold.agent(name, game, seed=0), fourfold.batch(game, 40, seed=0)
    step, answered = batch.reset(), 0
    for _ in range(30):
        step = batch.step(random_actions(step.action_mask))
        for observation, mask in zip(step.observation.copy(), step.action_mask, strict=True):
            places = rng.integers(rng.choice([0, np.prod(game.fields[0].shape)]), len(observation), 2)
            observation[places] = rng.choice(
                [observation[places[::-1]], rng.integers(2, size=2), rng.integers(-128, 128, 2)]
            )
            with contextlib.suppress(FourfoldError):
                assert mask[agent.act(observation[None], mask[None])[0]]
                answered += 1
    assert 0 < answered < 30 * 40
    for value in (0, 1, 64, 127, -128):
        with pytest.raises(FourfoldError, match="not an observation"):
            agent.act(np.full((1, game.observation_size), value), np.ones((1, game.action_count)))
