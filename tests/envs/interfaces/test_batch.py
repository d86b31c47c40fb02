"""The batch, and the public names that lead to it."""

import copy
import pickle
import pkgutil

import numpy as np
import pytest

import fourfold
from fourfold import FourfoldError


def run(batch, steps=40):
    step, seen = batch.reset(), []
    for _ in range(steps):
        step = batch.step(step.action_mask.argmax(1))
        seen.append(hash(b"".join(array.tobytes() for array in step)))
    return seen


def test_a_step_has_the_documented_arrays_and_they_are_new(game, random_actions):
    batch = fourfold.batch(game, 5, seed=0)
    first = batch.reset()
    kept = copy.deepcopy(first)
    step = batch.step(random_actions(first.action_mask))
    assert {name: (array.dtype.name, array.shape) for name, array in step._asdict().items()} == {
        "observation": ("int8", (5, game.observation_size)),
        "action_mask": ("bool", (5, game.action_count)),
        "seat": ("int64", (5,)),
        "rewards": ("float32", (5, game.players)),
        **dict.fromkeys(("terminated", "truncated", "forfeited"), ("bool", (5,))),
    }
    assert all(map(np.array_equal, first, kept))


def test_autoreset_is_a_step_and_a_reset_of_the_finished_rows(game, random_actions):
    auto, manual = (fourfold.batch(game, 32, seed=0, autoreset=flag) for flag in (True, False))
    step, games = auto.reset(), 0
    manual.reset()
    for _ in range(60):
        actions = random_actions(step.action_mask)
        step, ended = auto.step(actions), manual.step(actions)
        restarted = manual.reset(where=ended.terminated | ended.truncated)
        assert all(map(np.array_equal, step, restarted[:3] + ended[3:]))
        assert step.action_mask.any(1).all()
        assert np.allclose(step.rewards.sum(1), 0, atol=1e-6)
        games += step.terminated.sum()
    assert games > 20


@pytest.mark.parametrize(
    ("where", "actions"),
    [
        ([0, 2], [17, 19]),
        ([2, 0], [19, 17]),
        ([0, 2], [17, -1, 19]),
        ([True, False, True], [17, 19]),
        (np.array([True, False, True]), [17, 999, 19]),
    ],
)
def test_where(where, actions):
    batch = fourfold.batch("quarto", 3, autoreset=False)
    batch.reset()
    assert batch.step(actions, where=where).seat.tolist() == [1, 0, 1]
    assert [batch.position(row)[-1] for row in range(3)] == ["1", "-", "3"]
    assert batch.step([], where=[]).seat.tolist() == [1, 0, 1]
    assert batch.reset(where=[2]).seat.tolist() == [1, 0, 0]


def test_actions_follow_the_order_of_a_list_of_all_rows():
    batch = fourfold.batch("quarto", 2)
    batch.reset()
    batch.step([17, 18], where=[1, 0])
    assert [batch.position(row)[-1] for row in range(2)] == ["2", "1"]


def test_a_finished_row_is_paid_once_and_cannot_step():
    batch = fourfold.batch("quarto", 2, autoreset=False)
    batch.reset(position="012./..../..../.... 3")
    assert batch.step([3, 4]).rewards.tolist() == [[1, -1], [0, 0]]
    with pytest.raises(FourfoldError, match="row 0 is over"):
        batch.step([16 + 5, 16 + 5])
    step = batch.step([16 + 5], where=[1])
    assert step.terminated.tolist() == [True, False]
    assert not step.rewards.any() and not step.action_mask[0].any()


def test_seeds():
    first = run(fourfold.batch("uno-quatro", 8, seed=0))
    assert run(fourfold.batch("uno-quatro", 8, seed=0)) == first != run(fourfold.batch("uno-quatro", 8, seed=1))
    batch = fourfold.batch("uno-quatro", 8)
    run(batch)
    twins = copy.deepcopy(batch), pickle.loads(pickle.dumps(batch))
    assert run(twins[0]) == run(twins[1]) == run(batch)
    assert np.array_equal(batch.reset(0).observation, fourfold.batch("uno-quatro", 20, seed=0).reset().observation[:8])


def test_results_do_not_depend_on_the_thread_count():
    batches = [fourfold.batch("uno-quatro", 7001, seed=0, threads=threads) for threads in (1, 2, 3)]
    assert [batch._threads for batch in batches] == [1, 2, 3]
    assert run(batches[0], 12) == run(batches[1], 12) == run(batches[2], 12)


def test_large_observations_reuse_memory_only_when_nothing_refers_to_it():
    batch = fourfold.batch("uno-quatro", 30_000, seed=0)
    row = batch.reset().observation[7, 500:]
    kept = row.copy()
    addresses = {batch.reset().observation.ctypes.data for _ in range(4)}
    assert len(addresses) == 1
    assert np.array_equal(row, kept)


@pytest.mark.parametrize(
    "name", ["uno-quatro", "uno_quatro", "uno-quatro-v0", "UNO Quatro", fourfold.game("uno-quatro")], ids=str
)
def test_any_name_works_wherever_a_game_is_taken(name):
    made = fourfold.env(name), fourfold.batch(name, 1), fourfold.agent("random", name)
    assert {each.game for each in made} == {fourfold.game(name)} == {fourfold.game("uno-quatro")}
    assert fourfold.env(name, players=3).game == fourfold.game("uno-quatro", players=3) != fourfold.game(name)


def test_no_module_is_named_like_a_function():
    modules = {module.name for module in pkgutil.iter_modules(fourfold.__path__)}
    assert modules & set(fourfold.__all__) == {"quarto_v0", "uno_quatro_v0"}  # These two are public as modules.


def test_fields_are_views_whose_size_no_option_changes(game):
    observations = fourfold.batch(game, 3, seed=0).reset().observation
    views = game.views(observations)
    assert observations.shape[1] == {"quarto": 155, "uno-quatro": 707}[game.name]
    assert np.array_equal(np.hstack([view.reshape(3, -1) for view in views.values()]), observations)
    assert all(np.shares_memory(view, observations) for view in views.values())


def test_agents_take_both_kinds_of_mask_and_follow_their_seed(game):
    step, agent = fourfold.batch(game, 64, seed=0).reset(), fourfold.agent("greedy", game, seed=7)
    first = agent.act(step.observation, step.action_mask)
    assert not np.array_equal(agent.act(step.observation, step.action_mask), first)
    agent.seed(7)
    assert np.array_equal(agent.act(step.observation, step.action_mask.astype(np.int8)), first)
