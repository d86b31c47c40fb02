import copy
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fourfold
from fourfold.core.errors import FourfoldError
from fourfold.core.status import legal_actions
from fourfold.games.quarto.solver.book import shipped_book
from fourfold.games.quarto.solver.solver import Solver, after, last_placements, placed
from fourfold_lab.games.quarto.solved import Solved

GAME = fourfold.game("quarto")


def choices(agent, position, count):
    step = fourfold.batch(GAME, count, seed=0).reset(position=position)
    return agent.act(step.observation, step.action_mask).tolist()


def play(agents, games, watch=lambda position, action: None, game=GAME):
    """Return the final rewards `[games, 2]`. `watch` sees each action of an agent named perfect."""
    batch = fourfold.batch(game, games, seed=0, autoreset=False, on_illegal="raise")
    step, rewards = batch.reset(), np.zeros((games, 2))
    while not step.terminated.all():
        actions = np.zeros(games, np.int64)
        for seat, agent in enumerate(agents):
            rows = np.flatnonzero((step.seat == seat) & ~step.terminated)
            actions[rows] = agent.act(step.observation[rows], step.action_mask[rows])
            for row in rows if getattr(agent, "name", "") == "perfect" else ():
                watch(batch.position(row), actions[row])
        step = batch.step(actions, where=~step.terminated)
        rewards += step.rewards
    return rewards


def late_positions():
    """Yield shipped positions with 8 to 11 pieces placed, and those that their first actions lead to."""
    for state in Solved.read().states[::5]:
        if 8 <= placed(state) <= 11:
            yield state
            if (child := after(state, legal_actions(state)[0]))["legal"]:
                yield child


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize(("opponent", "squares"), [("random", False), ("careful", False), ("careful", True)])
def test_never_lowers_the_value_from_the_empty_board_on(opponent, squares, seat):
    judge, checked, game = Solver(book=shipped_book(squares)), [], fourfold.game(GAME, squares=squares)

    def watch(position, action):
        state = game.load(position)[0]
        assert judge.value(after(state, action)) * (-1 if action >= 16 else 1) == judge.value(state) >= 0, position
        checked.append(position)

    agents = [fourfold.agent("perfect", game, seed=1), fourfold.agent(opponent, game, seed=2)]
    rewards = play(agents[::-1] if seat else agents, 4, watch, game)
    assert (rewards[:, seat] >= 0).all()
    assert len(checked) >= 16


def test_threads_can_share_one_agent():
    agent, positions = (
        fourfold.agent("perfect", GAME, seed=0),
        [GAME.position(each) for each in Solved.read().states[::40]],
    )
    with ThreadPoolExecutor(4) as pool:
        chosen = list(pool.map(lambda position: choices(agent, position, 1)[0], positions))
    judge = Solver(book=shipped_book())
    for position, action in zip(positions, chosen, strict=True):
        state = GAME.load(position)[0]
        assert judge.value(after(state, action)) * (-1 if action >= 16 else 1) == judge.value(state), position


def test_wins_soonest_and_loses_latest():
    agent, judge, cases = fourfold.agent("perfect", GAME, seed=0), Solver(), Counter()

    def end_of(state, horizon):
        return next((sooner for sooner in range(horizon % 2, 17, 2) if judge.wins_by(state, sooner)), 99)

    for state in late_positions():
        if value := judge.value(state):
            horizon = last_placements(state)[value < 0]
            ends = {action: end_of(after(state, action), horizon) for action in legal_actions(state)}
            best = min(ends.values()) if value > 0 else max(ends.values())
            assert {ends[action] for action in choices(agent, GAME.position(state), 6)} == {best}
            cases[value] += len(set(ends.values()) - {99}) > 1
    assert cases[1] >= 5
    assert cases[-1] >= 5


def test_takes_an_immediate_win_in_the_opening():
    assert set(choices(fourfold.agent("perfect", GAME, seed=0), "012./..../..../.... 3", 20)) == {3}


def test_chooses_evenly_among_equally_good_actions():
    position = ".71./e..5/...a/..89 b"
    solution = fourfold.solve(position)
    assert 1 < len(solution.best_actions) < len(solution.actions)
    counts = Counter(choices(fourfold.agent("perfect", GAME, seed=0), position, 100 * len(solution.best_actions)))
    assert sorted(counts) == solution.best_actions
    assert all(60 < count < 140 for count in counts.values())


def test_choices_follow_the_seed_and_not_the_table():
    position = ".5../..../9a60/.3.. 4"
    used = fourfold.agent("perfect", GAME, seed=3)
    first = choices(used, position, 12)
    assert choices(used, position, 12) != first
    used.seed(3)
    assert choices(used, position, 12) == first
    assert choices(type(used)(GAME, 3, memory_mb=1), position, 12) == first


def test_copies_are_small_and_continue_identically():
    position = ".5../..../9a60/.3.. 4"
    agent = fourfold.agent("perfect", GAME, seed=3)
    choices(agent, position, 2)
    pickled = pickle.dumps(agent)
    assert len(pickled) < 10_000
    twins = [copy.deepcopy(agent), pickle.loads(pickled)]
    assert [choices(twin, position, 8) for twin in twins] == [choices(agent, position, 8)] * 2


def test_refuses_an_observation_that_no_game_shows():
    step = fourfold.batch(GAME, 1).reset()
    with pytest.raises(FourfoldError, match="row 0"):
        fourfold.agent("perfect", GAME).act(np.ones_like(step.observation), step.action_mask)


@pytest.mark.slow
@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize("opponent", ["random", "greedy", "careful", "mcts", "perfect"])
def test_loses_none_of_1000_games(opponent, seat):
    agents = [fourfold.agent("perfect", GAME, seed=seat), fourfold.agent(opponent, GAME, seed=2)]
    assert play(agents[::-1] if seat else agents, 100)[:, seat].min() >= 0
