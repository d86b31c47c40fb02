"""Masked, out-of-range and ill-typed actions, in every interface."""

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import fourfold
from fourfold.core.errors import AgentError, FourfoldError, OrderError
from fourfold.interfaces.gymnasium import VersusEnv
from fourfold.interfaces.illegal import JUDGED_GAMES, IllegalActions
from fourfold.interfaces.vector import VersusVectorEnv
from fourfold_lab import VersusVecEnv

#: Masked at the start of both games: Quarto begins with a give, and UNO Quatro with a placement.
MASKED = {"quarto": 5, "uno-quatro": 25}
LEGAL = {"quarto": 16, "uno-quatro": 0}
INTERFACES = ["aec", "batch", "single", "vector"]
CURES = ["action_mask", "MaskablePPO", "evaluate_policy", "MaskableEvalCallback", 'on_illegal="forfeit"']


@pytest.fixture(autouse=True)
def _new_process(monkeypatch):
    monkeypatch.setattr(IllegalActions, "_has_warned", False)


class Driver:
    """Seat 0's first action in any interface. In a batch it goes to the last row, after a legal one in the first."""

    def __init__(self, interface, game, on_illegal=None):
        self.interface, self.game = interface, game
        self.env = {
            "aec": lambda: fourfold.env(game, on_illegal=on_illegal),
            "batch": lambda: fourfold.batch(game, 2, autoreset=False, on_illegal=on_illegal),
            "single": lambda: VersusEnv(game, "random", seat=0, on_illegal=on_illegal),
            "vector": lambda: VersusVectorEnv(game, 2, "random", seat=0, on_illegal=on_illegal),
        }[interface]()
        self.env.reset(seed=0)

    def positions(self):
        return (
            [self.env.position(row) for row in (0, 1)]
            if self.interface in ("batch", "vector")
            else [self.env.position()]
        )

    def step(self, action):
        """Return seat 0's reward, and the terminated, truncated and forfeit flags."""
        env = self.env
        if self.interface == "aec":
            env.step(action)
            *values, info = (each["player_0"] for each in (env.rewards, env.terminations, env.truncations, env.infos))
            return *values, info["forfeit"]
        if self.interface == "single":
            *values, info = env.step(action)[1:]
            return *values, info["forfeit"]
        step = env.step([LEGAL[self.game.name], action])
        if self.interface == "batch":
            return step.rewards[1, 0], step.terminated[1], step.truncated[1], step.forfeited[1]
        return *(values[1] for values in step[1:4]), step[4]["forfeit"][1]


@pytest.mark.parametrize("interface", INTERFACES)
def test_a_masked_action_forfeits_and_warns_once_in_a_process(interface, game, caplog):
    driver = Driver(interface, game)
    for _ in range(2):
        assert driver.step(MASKED[game.name]) == (-1, True, False, True)
        driver.env.reset()
    (message,) = caplog.messages
    assert f"action {MASKED[game.name]} " in message
    assert f"phase {'give' if game.name == 'quarto' else 'place'}" in message
    assert "masks are not being used" in message
    assert all(cure in message for cure in CURES)
    Driver(interface, game).step(MASKED[game.name])
    assert len(caplog.messages) == 1


class Learner:
    """Plays Quarto in any interface, and counts the games that end."""

    def __init__(self, interface, **settings):
        self.interface, self.ended = interface, 0
        self.env = {
            "aec": lambda: fourfold.env("quarto", **settings),
            "batch": lambda: fourfold.batch("quarto", 4, seed=0, **settings),
            "single": lambda: VersusEnv("quarto", **settings),
            "player": lambda: VersusEnv("quarto", FirstPlayer(), **settings),
            "vector": lambda: VersusVectorEnv("quarto", 4, **settings),
            "sb3": lambda: VersusVecEnv("quarto", 4, seed=0, **settings),
        }[interface]()
        self.shown = self.env.reset() if interface == "sb3" else self.env.reset(seed=0)

    def play(self, games, choose):
        stop = self.ended + games
        while self.ended < stop:
            self.ended += np.sum(self.step(choose))

    def step(self, choose):
        env = self.env
        if self.interface == "batch":
            self.shown = env.step(choose(self.shown.action_mask))
            return self.shown.terminated
        if self.interface == "aec":
            env.step(choose(env.last()[0]["action_mask"]))
            over = env.terminations["player_0"]
        else:
            over = env.step(choose(env.action_masks()))[2]
        if over is True:
            env.reset()
        return over


class FirstPlayer:
    def choose(self, observation, action_mask):
        return action_mask.argmax()


def masked(masks):
    return masks.argmin(axis=-1)


LEARNERS = [*INTERFACES, "player", "sb3"]


@pytest.mark.parametrize("clean_games", [0, 300])
@pytest.mark.parametrize("interface", LEARNERS)
def test_a_learner_that_ignores_the_masks_is_stopped_however_late_it_begins(interface, clean_games, random_actions):
    learner = Learner(interface)
    learner.play(clean_games, random_actions)
    before = learner.ended
    with pytest.raises(FourfoldError, match="48 of 48 games ended in a forfeit") as caught:
        learner.play(50, masked)
    assert learner.ended - before == JUDGED_GAMES
    assert all(cure in str(caught.value) for cure in CURES)
    learner.play(2 * JUDGED_GAMES, random_actions)
    learner.play(1, masked)  # After many games with masks, it is a stray forfeit again.


@pytest.mark.parametrize("interface", LEARNERS)
def test_a_minority_of_forfeits_and_forfeits_that_were_asked_for_go_on(interface, random_actions, caplog):
    Learner(interface, on_illegal="forfeit").play(200, masked)
    assert not caplog.messages
    learner = Learner(interface)
    for _ in range(15):
        learner.play(4, masked)
        learner.play(12, random_actions)


def test_a_wide_batch_is_not_judged_by_the_forfeits_that_end_first(random_actions):
    batch, rng, forfeits = fourfold.batch("quarto", 1024, seed=0), np.random.default_rng(0), 0
    step = batch.reset()
    for _ in range(80):
        slips = rng.random(1024) < 0.01
        step = batch.step(np.where(slips, step.action_mask.argmin(axis=1), random_actions(step.action_mask)))
        forfeits += step.forfeited.sum()
    assert forfeits > 500


def test_finished_rows_of_a_batch_are_counted_once():
    batch = fourfold.batch("quarto", 41, seed=0, autoreset=False)
    batch.reset()
    step = batch.step([0] * 40 + [16])
    for _ in range(4):
        step = batch.step([step.action_mask[40].argmax()], where=[40])
    assert batch.step([masked(step.action_mask[40])], where=[40]).forfeited.all()


def play_side_by_side(learners, steps, choose):
    for _ in range(steps):
        for learner in learners:
            learner.step(choose)


@pytest.mark.parametrize("width", [8, 64])
def test_environments_that_forfeit_side_by_side_count_together(width):
    learners = [Learner("single") for _ in range(width)]
    with pytest.raises(FourfoldError, match="games ended in a forfeit"):
        play_side_by_side(learners, JUDGED_GAMES // width + 4, masked)


def test_many_environments_with_a_minority_of_forfeits_go_on(random_actions):
    learners, rng = [Learner("single") for _ in range(256)], np.random.default_rng(0)
    for seed, learner in enumerate(learners):
        learner.env.reset(seed=seed)
    play_side_by_side(learners, 60, lambda mask: masked(mask) if rng.random() < 0.03 else random_actions(mask))


def test_training_with_masks_does_not_excuse_an_evaluation_without(random_actions):
    training, evaluation = Learner("single"), Learner("single")
    training.play(1, masked)

    def evaluate_now_and_then():
        for _ in range(20):
            training.play(20, random_actions)
            evaluation.play(5, masked)

    with pytest.raises(FourfoldError, match="games ended in a forfeit"):
        evaluate_now_and_then()


def test_one_checker_may_follow_another_without_end():
    from stable_baselines3.common.env_checker import check_env as sb3_check_env

    for env in [VersusEnv("quarto") for _ in range(20)]:
        check_env(env, skip_render_check=True)
        sb3_check_env(env)


@pytest.mark.slow
def test_stock_ppo_and_its_evaluation_are_stopped():
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy

    model = PPO("MlpPolicy", make_vec_env("fourfold/Quarto-v0", 64, seed=0), n_steps=16, seed=0)
    with pytest.raises(FourfoldError, match="MaskablePPO"):
        model.learn(1024)
    with pytest.raises(FourfoldError, match="evaluate_policy"):
        evaluate_policy(model, make_vec_env("fourfold/Quarto-v0", 8, seed=0), n_eval_episodes=100)


def test_the_others_share_a_forfeit(game):
    expected = [-1] + [1 / (game.players - 1)] * (game.players - 1)
    aec, batch = Driver("aec", game), Driver("batch", game).env
    aec.step(MASKED[game.name])
    assert list(aec.env.rewards.values()) == expected
    assert all(aec.env.terminations.values())
    assert game.name == "quarto" or aec.env.position().endswith(" 0 over:-")
    assert batch.step([MASKED[game.name]] * 2).rewards[0].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("interface", INTERFACES)
def test_raise_changes_nothing(interface, game):
    driver, untouched = Driver(interface, game, "raise"), Driver(interface, game)
    for _ in range(2):
        with pytest.raises(ValueError, match=f"illegal action {MASKED[game.name]}"):
            driver.step(MASKED[game.name])
    assert driver.step(LEGAL[game.name]) == untouched.step(LEGAL[game.name])
    assert driver.positions() == untouched.positions()


@pytest.mark.parametrize("on_illegal", [None, "forfeit", "raise"])
@pytest.mark.parametrize("interface", INTERFACES)
@pytest.mark.parametrize("name", MASKED)
def test_what_is_no_action_always_raises_and_changes_nothing(interface, name, on_illegal):
    game = fourfold.game(name)
    driver = Driver(interface, game, on_illegal)
    before = driver.positions()
    out_of_range = [
        -1,
        game.action_count,
        64,
        64 + LEGAL[name],
        2**32,
        2**63,
        -(2**63),
        10**5000,
        np.int64(-1),
        np.uint64(2**64 - 1),
    ]
    for action in [*out_of_range, 16.0, np.float32(1), np.nan, "16", None, [16, 17], np.array([16, 17]), {}]:
        with pytest.raises(FourfoldError):
            driver.step(action)
        assert driver.positions() == before


@pytest.mark.parametrize("interface", INTERFACES)
def test_numpy_integers_and_0d_arrays_are_integers(interface):
    for action in (np.int8(16), np.uint8(16), np.int32(16), np.int64(16), np.array(16), np.array(16, np.int16)):
        assert Driver(interface, fourfold.game("quarto"), "raise").step(action) == (0, False, False, False)


def test_a_masked_action_before_one_out_of_range_neither_plays_nor_warns(caplog):
    batch = Driver("batch", fourfold.game("quarto")).env
    with pytest.raises(FourfoldError, match="row 1"):
        batch.step([5, 32])
    assert not caplog.messages
    assert not batch.step([16, 16]).terminated.any()


class Faulty:
    def __init__(self, act):
        self.act = act


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda _, masks: masks.argmin(1), "illegal action"),
        (lambda _, masks: np.full(len(masks), -1), "illegal action -1"),
        (lambda _, masks: np.full(len(masks), 99), "illegal action 99"),
        (lambda _, masks: masks.argmax(1) * 1.0, "integer actions"),
        (lambda _, masks: None, "integer actions"),
        (lambda _, masks: masks.fill(True) or np.full(len(masks), 31), "illegal action 31"),
        (lambda _, masks: 1 / 0, "ZeroDivisionError"),
    ],
)
@pytest.mark.parametrize("interface", ["single", "vector"])
def test_an_opponents_fault_is_an_error_and_never_a_win(interface, act, cause):
    driver = Driver(interface, fourfold.game("quarto"))
    driver.env.set_opponent(Faulty(act))
    with pytest.raises(AgentError, match=f"agent Faulty .*{cause}.* (in position '.{{19}} 0'|for a batch of 2)"):
        driver.step(16)
    with pytest.raises(OrderError, match="reset"):  # The learner must not get to play the opponent's turn.
        driver.step(0)
    driver.env.set_opponent("random")
    driver.env.reset()
    assert driver.step(16) == (0, False, False, False)
