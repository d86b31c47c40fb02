"""`action="scores"`, `on_illegal="replace"` and `state()`, in each single-seat interface."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import fourfold
from fourfold import FourfoldError
from fourfold_lab import VersusVecEnv


class Single:
    """Each of these three gives its interface the same batched face."""

    size = 1

    def __init__(self, game, **arguments):
        self.env = gymnasium.make(f"fourfold/{game.gymnasium_name}-v0", **game.options, **arguments).unwrapped
        self.env.reset(seed=3)

    def step(self, actions):
        _, reward, terminated, truncated, info = self.env.step(actions[0])
        if terminated or truncated:
            self.env.reset()
        return [reward], [info.get("replaced")]

    def masks(self):
        return self.env.action_masks()[None]

    def states(self):
        return self.env.state()[None]

    def positions(self):
        return [self.env.position()]


class Vector:
    size = 4

    def __init__(self, game, **arguments):
        name = f"fourfold/{game.gymnasium_name}-v0"
        self.env = gymnasium.make_vec(name, self.size, autoreset_mode="SameStep", **game.options, **arguments)
        self.env.reset(seed=3)

    def step(self, actions):
        _, rewards, terminated, truncated, infos = self.env.step(actions)
        if "replaced" not in infos:
            return rewards.tolist(), [None] * self.size
        at_the_end = infos.get("final_info", infos)["replaced"]
        return rewards.tolist(), np.where(terminated | truncated, at_the_end, infos["replaced"]).tolist()

    def masks(self):
        return self.env.action_masks()

    def states(self):
        return self.env.state()

    def positions(self):
        return [self.env.position(row) for row in range(self.size)]


class Sb3(Vector):
    def __init__(self, game, **arguments):
        self.env = VersusVecEnv(game, self.size, seed=3, **arguments)
        self.env.reset()

    def step(self, actions):
        _, rewards, _, infos = self.env.step(actions)
        return rewards.tolist(), [info.get("replaced") for info in infos]


each_interface = pytest.mark.parametrize("interface", [Single, Vector, Sb3])
QUARTO = fourfold.game("quarto")


@each_interface
def test_the_legal_move_with_the_highest_score_is_played(interface, game):
    scored, indexed, random = interface(game, action="scores"), interface(game), np.random.default_rng(0)
    for step in range(80):
        scores = random.integers(-2, 3, scored.masks().shape).astype(np.float32)  # Few values, so that some tie.
        if step % 10 == 0:
            scores[:] = -np.inf
        rows = zip(scores, indexed.masks(), strict=True)
        best = [max(np.flatnonzero(mask), key=own.__getitem__) for own, mask in rows]
        assert scored.step(scores) == indexed.step(np.array(best))
        assert scored.positions() == indexed.positions()


@each_interface
@pytest.mark.parametrize(
    ("score", "cause"),
    [([np.nan] + [0] * 31, "NaN"), ([0] * 31, "shape"), (3, "shape"), (["1"] * 32, "numbers")],
    ids=["nan", "short", "index", "text"],
)
def test_bad_scores_raise_and_change_nothing(interface, score, cause):
    games = interface(QUARTO, action="scores")
    before = games.positions()
    with pytest.raises(FourfoldError, match=cause):
        games.step(np.array([score] * games.size))
    assert games.positions() == before
    games.step(np.zeros((games.size, 32)))
    assert games.positions() != before


@each_interface
def test_only_illegal_actions_are_replaced_and_the_seed_decides_how(interface, game, caplog):
    first, second, random = *(interface(game, on_illegal="replace") for _ in range(2)), np.random.default_rng(0)
    for _ in range(150):
        actions = random.integers(game.action_count, size=first.size)
        is_illegal = ~first.masks()[np.arange(first.size), actions]
        answer = first.step(actions)
        assert answer[1] == is_illegal.tolist()
        assert (answer, first.positions()) == (second.step(actions), second.positions())
    assert not caplog.text


@each_interface
def test_replacements_are_uniform_and_an_action_out_of_range_still_raises(interface):
    games = interface(QUARTO, on_illegal="replace", positions=["012./..../..../.... -"])
    before = games.positions()
    with pytest.raises(FourfoldError, match="from 0 to 31"):
        games.step(np.full(games.size, 32))
    assert games.positions() == before
    # Of the 13 pieces that are left, only the 4 that share no trait with all of 0, 1 and 2 do not lose at once.
    endings = []
    for _ in range(600 // games.size):
        games.env.reset()
        endings += games.step(np.zeros(games.size, np.int64))[0]
    assert np.mean(np.array(endings) == 0) == pytest.approx(4 / 13, abs=0.07)


@each_interface
def test_the_state_has_every_seats_view_from_the_learner_on(interface, game, random_actions):
    games = interface(game)
    for _ in range(12):
        for state, position in zip(games.states(), games.positions(), strict=True):
            table = fourfold.batch(game, 1)
            learner = int(table.reset(position=position).seat[0])
            views = [table.observe((learner + offset) % game.players)[0] for offset in range(game.players)]
            assert state.tolist() == np.concatenate(views).tolist()
        games.step(random_actions(games.masks()))
    assert games.env.state_space.contains(games.states() if interface is Vector else games.states()[0])


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
@pytest.mark.parametrize("arguments", [{"action": "scores"}, {"on_illegal": "replace"}], ids=str)
@pytest.mark.parametrize("name", ["Quarto", "UnoQuatro"])
def test_the_checkers_pass(name, arguments):
    from stable_baselines3.common import env_checker

    check_env(gymnasium.make(f"fourfold/{name}-v0", **arguments).unwrapped, skip_render_check=True)
    env_checker.check_env(gymnasium.make(f"fourfold/{name}-v0", **arguments))


def test_arguments_that_do_not_fit_are_refused():
    with pytest.raises(FourfoldError, match="no effect"):
        Single(QUARTO, action="scores", on_illegal="replace")
    with pytest.raises(FourfoldError, match="Did you mean 'scores'"):
        Vector(QUARTO, action="score")
    with pytest.raises(FourfoldError, match="on_illegal"):
        fourfold.env("quarto", on_illegal="replace")
