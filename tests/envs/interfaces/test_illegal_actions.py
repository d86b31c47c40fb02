"""Masked, out-of-range and ill-typed actions, in every interface."""

import numpy as np
import pytest

import fourfold
from fourfold.core.errors import AgentError, FourfoldError, OrderError
from fourfold.interfaces.gymnasium import VersusEnv
from fourfold.interfaces.vector import VersusVectorEnv

#: Masked at the start of both games: Quarto begins with a give, and UNO Quatro with a placement.
MASKED = {"quarto": 5, "uno-quatro": 25}
LEGAL = {"quarto": 16, "uno-quatro": 0}
INTERFACES = ["aec", "batch", "single", "vector"]


class Driver:
    """Seat 0's first action in any interface. In a batch it goes to the last row, after a legal one in the first."""

    def __init__(self, interface, game, on_illegal="forfeit"):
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
def test_a_masked_action_forfeits_and_warns_once(interface, game, caplog):
    driver = Driver(interface, game)
    for _ in range(2):
        assert driver.step(MASKED[game.name]) == (-1, True, False, True)
        driver.env.reset()
    (message,) = caplog.messages
    assert f"action {MASKED[game.name]} " in message
    assert f"phase {'give' if game.name == 'quarto' else 'place'}" in message
    assert "masks are not being used" in message
    Driver(interface, game).step(MASKED[game.name])
    assert len(caplog.messages) == 2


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


@pytest.mark.parametrize("on_illegal", ["forfeit", "raise"])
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
