from itertools import pairwise

import numpy as np
import pytest
import torch

import fourfold
from fourfold.agents.checks import CheckedAgent
from fourfold.agents.specs import parse_agent
from fourfold.core import threads
from fourfold_lab import train
from fourfold_lab.models.architectures import Architecture
from fourfold_lab.models.checkpoints import read_checkpoint
from fourfold_lab.models.networks import new_network
from fourfold_lab.trainers.learner import Matchup
from fourfold_lab.trainers.ppo import PpoSettings
from fourfold_lab.trainers.ppo import learner as ppo_learner
from fourfold_lab.trainers.ppo.rollouts import Decisions, Ended, RolloutCollector, lambda_returns


def small_network(game):
    return new_network(game, Architecture("mlp", 8, 1), seed=0)


def rollouts(game, opponents, count=12, matchup=None, **settings):
    games = RolloutCollector(
        small_network(game), PpoSettings(n_envs=4, n_steps=8, **settings), matchup or Matchup(), seed=0
    )
    return [games.rollout(opponents, lambda: False) for _ in range(count)]


def test_self_play_learns_from_every_seat_and_loses_no_action(game):
    played = rollouts(game, {None: 1.0})
    seats = np.concatenate([rollout.decisions.seats for rollout in played])
    assert set(seats) == set(range(game.players))
    assert 0 < 12 * 4 * 8 - len(seats) <= 4 * game.players


@pytest.mark.parametrize("players", [2, 3])
def test_with_lambda_one_an_action_is_worth_what_its_own_seat_was_paid(players):
    """In one long rollout of one table, the decisions of a finished game all have rewards as their returns."""
    game = fourfold.game("uno-quatro", players=players)
    games = RolloutCollector(small_network(game), PpoSettings(n_envs=1, n_steps=400, gae_lambda=1), Matchup(), seed=0)
    rollout = games.rollout({None: 1.0}, lambda: False)
    seats = rollout.decisions.seats[::-1]
    returns = rollout.returns[::-1]
    boards = game.views(rollout.decisions.encoded[::-1])
    starts = np.flatnonzero(
        (boards["bag_size"][:, 0] == 44 - 3 * players) & (seats == 0) & (boards["phase"][:, 0] == 1)
    )
    starts = starts[~boards["board"][starts].any(axis=(1, 2, 3))]
    assert len(rollout.rewards) > 3
    for first, last in pairwise(starts[:4]):
        winner = seats[last - 1]
        assert returns[first:last].tolist() == np.where(seats[first:last] == winner, 1, -1 / (players - 1)).tolist()


def test_where_nothing_is_hidden_the_other_seats_next_value_counts():
    (rollout,) = rollouts(fourfold.game("quarto"), {None: 1.0}, count=1, gae_lambda=0)
    in_first_game = np.flatnonzero(rollout.decisions.rows == 0)[::-1]
    seats = rollout.decisions.seats[in_first_game]
    values = rollout.decisions.values[in_first_game]
    returns = rollout.returns[in_first_game]
    assert seats[:4].tolist() == [0, 1, 1, 0]
    np.testing.assert_allclose(returns[:3], values[1:4] * [-1, 1, -1])


def test_returns_discount_and_blend_each_seats_own_values_and_leave_the_history_alone():
    def decided(seat, value):
        row = np.zeros(1, np.int64)
        return Decisions(row, row + seat, row, row, row, row, np.float32([value]))

    ended = Ended(np.zeros(1, np.int64), np.array([[1.0, -1.0]]))
    history = [decided(0, 0.1), decided(1, 0.2), decided(0, 0.4), ended, decided(0, 0.3), decided(0, 0.6)]
    arguments = (history, fourfold.game("uno-quatro"), PpoSettings(n_envs=1, gamma=0.9, gae_lambda=0.25))
    for _ in range(2):
        valued = lambda_returns(*arguments)
        np.testing.assert_allclose(valued.decisions.values, [0.6, 0.3, 0.4, 0.2, 0.1])
        assert valued.known.tolist() == [False, True, True, True, True]
        np.testing.assert_allclose(valued.returns[1:], [0.9 * 0.6, 1, -1, 0.9 * (0.75 * 0.4 + 0.25 * 1)], rtol=1e-6)


@pytest.mark.parametrize("name", ["quarto", "uno-quatro"])
def test_against_an_agent_only_the_learners_actions_count(name):
    """In one game the agent holds one seat and the learner the other, so no view is ever shown to both."""
    game, shown = fourfold.game(name), []

    class Noting:
        def act(self, observations, masks):
            shown.append(observations[0])
            return masks.argmax(axis=1)

    opponents, learners_seats = {parse_agent(Noting()).checked(game, 0): 1.0}, set()
    for seed in range(6):
        shown.clear()
        collector = RolloutCollector(small_network(game), PpoSettings(n_envs=1, n_steps=4), Matchup(), seed)
        rollout = collector.rollout(opponents, lambda: False)
        decisions = rollout.decisions
        assert not rollout.rewards
        assert shown
        (seat,) = set(decisions.seats.tolist())
        assert len(decisions.seats) == 3  # The fourth action's worth is not known yet.
        assert not {view.tobytes() for view in shown} & {view.astype(np.int8).tobytes() for view in decisions.encoded}
        learners_seats.add(seat)
    assert learners_seats == {0, 1}


def test_rewards_are_those_of_the_learners_seat():
    game = fourfold.game("quarto")
    played = rollouts(game, {parse_agent("greedy").checked(game, 0): 1.0}, count=30)
    assert np.mean([reward for rollout in played for reward in rollout.rewards]) < -0.7


def test_the_loss_by_number(monkeypatch):
    """Each sign of the advantage meets a ratio on each side of the range, so just two of the four are clipped."""
    settings = PpoSettings(n_envs=1, clip_range=0.2, vf_coef=0.5)
    learner = settings.learner(small_network(fourfold.game("quarto")), Matchup(), seed=0)
    policy = torch.tensor([[0.75, 0.25], [0.75, 0.25], [0.5, 0.5], [0.5, 0.5]])
    values, losses = torch.tensor([[0.5], [0.0], [0.0], [-0.5]]), []
    monkeypatch.setattr(ppo_learner, "log_policy", lambda *_: (policy.log(), values))
    monkeypatch.setattr(learner, "descend", lambda loss, *_, **__: losses.append(loss.item()))
    actions, old_policy = np.array([0, 1, 0, 1]), np.float32([0.5, 0.5, 0.25, 1.0])
    old_values, returns = np.float32([0.25, 0.25, -0.25, 0.25]), np.float32([1, 1, -0.5, 0])
    learner._learn(Decisions(*[actions] * 4, actions, np.log(old_policy), old_values), returns, 0.1)

    # The advantages 0.75, 0.75, -0.25, -0.25 are normalised to 1, 1, -1, -1. The ratios are 1.5, 0.5, 2 and 0.5.
    policy_loss = -(1.2 + 0.5 - 2 - 0.8) / 4
    value_loss = (0.5**2 + 1**2 + 0.5**2 + 0.5**2) / 4
    entropy = (0.562335 + 0.693147) / 2
    assert losses == pytest.approx([policy_loss + 0.5 * value_loss - 0.1 * entropy], abs=1e-5)


def test_an_earlier_self_keeps_its_weights_for_a_whole_game(monkeypatch):
    game, met = fourfold.game("quarto"), []
    act = CheckedAgent.act

    def noting(self, observations, *arguments):
        placed = game.views(observations)["board"].sum() // 4
        met.append((placed, b"".join(array.tobytes() for array in self.agent.network.arrays().values())))
        return act(self, observations, *arguments)

    monkeypatch.setattr(CheckedAgent, "act", noting)
    settings = PpoSettings(n_envs=1, n_steps=3, baselines="", past_share=1, pool_every=1)
    learner = settings.learner(small_network(game), Matchup(), seed=0)
    for _ in range(40):
        learner.improve(0, lambda: False)
    changes = [now[0] < before[0] for before, now in pairwise(met) if now[1] != before[1]]
    assert len(changes) > 3
    assert all(changes)


@pytest.mark.parametrize(("algo", "learned"), [("ppo", False), ("alphazero", True)])
def test_a_guide_gives_only_values_that_were_trained(tmp_path, algo, learned):
    settings = {"width": 8, "n_envs": 4, "evaluations": 1, "eval_games": 3, "eval_against": "random"}
    run = train("uno-quatro", tmp_path, algo=algo, players=3, steps=1, **settings)
    values = fourfold.agent(run.last).evaluate(*fourfold.batch(run.game, 5, seed=0).reset()[:2])[1]
    assert read_checkpoint(run.last).seat_values == learned
    assert np.allclose(values[:, 1:], -values[:, :1] / 2) != learned


def test_the_features_use_every_core_unless_threads_is_given_and_train_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(threads, "available_cores", lambda: 3)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)

    def trained(name, **given):
        counts = set()

        def note_threads(_):
            counts.add((threads.usable_threads(), torch.get_num_threads()))

        small = {"steps": 512, "n_envs": 128, "n_steps": 2, "evaluations": 1, "eval_games": 2}
        run = train("quarto", tmp_path / name, progress=note_threads, **small, **given)
        return counts, {key: array.tobytes() for key, array in read_checkpoint(run.last).weights.items()}

    by_default, weights = trained("default")
    assert by_default == {(3, 1)}
    assert trained("one", threads=1) == ({(1, 1)}, weights)
    assert trained("two", threads=2)[0] == {(2, 2)}
