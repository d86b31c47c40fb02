"""Players: objects with `choose`, which hold one seat of one game."""

import json
import pickle
import runpy
import sys
import threading

import gymnasium
import numpy as np
import pytest

import fourfold
from commands import assert_refused, run_here
from fourfold import FourfoldError
from fourfold_lab import compare, evaluate, exploit, tournament, train
from fourfold_lab.play.session import Setup
from paths import EXAMPLES

WHOLE_TURN = f"{EXAMPLES / 'whole_turn.py'}:WholeTurn"
PLACING = "0.../.5../..a./...f 3"
#: Every game that a `Diarist` has been told of, as (instance, seat, the views that it watched).
DIARIES = []


class Diarist:
    """Its choices depend on all that it has seen in this game, so a mix-up changes the games."""

    def start(self, seat):
        self.views = []
        DIARIES.append((self, seat, self.views))

    def watch(self, observation):
        self.views.append(observation)

    def choose(self, observation, action_mask):
        assert not self.views or np.array_equal(observation, self.views[-1])
        legal = np.flatnonzero(action_mask)
        return legal[sum(int(view.sum()) for view in self.views) % len(legal)]


@pytest.fixture(autouse=True)
def _new_diaries():
    DIARIES.clear()


def views_of(game, positions, seat):
    env = fourfold.env(game)
    for position in positions:
        env.reset(options={"position": position})
        yield env.observe(f"player_{seat}")["observation"]


def test_each_seat_has_an_instance_that_watches_its_own_view_after_every_step(game, tmp_path):
    evaluate(player := Diarist(), game, player, games=2 * game.players, record=tmp_path / "games")
    records = [json.loads(line) for line in (tmp_path / "games").read_text().splitlines()]
    assert len(DIARIES) == len(records) * game.players
    assert not hasattr(player, "views")
    for first in range(0, len(DIARIES), game.players):
        assert len({id(instance) for instance, _, _ in DIARIES[first : first + game.players]}) == game.players
    watched = sorted((seat, np.array(views[:-1]).tobytes()) for _, seat, views in DIARIES)
    positions = [record["positions"][1:-1] for record in records]
    assert watched == sorted(
        (seat, np.array(list(views_of(game, own, seat))).tobytes()) for own in positions for seat in range(game.players)
    )


def test_running_games_share_no_instance():
    envs = gymnasium.make_vec("fourfold/UnoQuatro-v0", 5, opponent=Diarist(), players=3)
    _, infos = envs.reset(seed=0)
    assert len({id(instance) for instance, _, _ in DIARIES}) == len(DIARIES) == 10
    for _ in range(100):
        *_, infos = envs.step(infos["action_mask"].argmax(axis=1))
    assert len(DIARIES) > 10


def test_a_gymnasium_opponent_sees_every_step_and_repeats_with_the_seed():
    def played(env):
        info = env.reset(seed=3)[1]
        while not (step := env.step(info["action_mask"].argmax()))[2]:
            info = step[4]
        return env.unwrapped.position()

    env = gymnasium.make("fourfold/Quarto-v0", opponent=Diarist(), seat=0)
    end = played(env)
    assert len(DIARIES[-1][2]) == 2 * sum(mark not in "./" for mark in end.split()[0])
    env.unwrapped.set_opponent(WHOLE_TURN)
    assert (
        played(env) == played(env) == played(pickle.loads(pickle.dumps(gymnasium.make(env.spec, opponent=WHOLE_TURN))))
    )


def test_a_factory_that_has_only_one_player_is_refused(tmp_path):
    (tmp_path / "one.py").write_text(
        "class P:\n def choose(self, o, m): return m.argmax()\nONE = P()\nmake = lambda game, seed: ONE"
    )
    with pytest.raises(FourfoldError, match="a new player each time"):
        evaluate(f"{tmp_path}/one.py:make", "quarto", "random", games=2)


@pytest.mark.slow
@pytest.mark.parametrize("referee", [{}, {"on_fault": "forfeit"}])
def test_results_do_not_depend_on_the_workers(referee):
    first, second = (evaluate(WHOLE_TURN, "quarto", "greedy", games=300, workers=n, **referee) for n in (1, 2))
    assert first == second


def test_it_works_in_every_command_that_can_follow_a_game(tmp_path):
    assert evaluate(WHOLE_TURN, "quarto", "greedy", games=100).results[0].interval[0] > 0.5
    assert tournament([WHOLE_TURN, "random"], "quarto", games=10).ratings[0].agent == WHOLE_TURN
    assert compare({"mine": [WHOLE_TURN, Diarist()]}, "quarto", "random", games=4).groups[0].score > 0
    (tmp_path / "two").write_text("012./..../..../.... 3\n01.2/..../..../.... 3")
    graded = run_here("grade", WHOLE_TURN, "--positions", tmp_path / "two", "--json")
    assert graded.returncode == 0, graded.stderr
    DIARIES.clear()
    train("quarto", tmp_path / "run", against=Diarist(), steps=64, n_envs=4, eval_games=2, evaluations=1)
    assert len(DIARIES) >= 4


def test_an_object_that_cannot_be_copied_is_given_as_its_class():
    class Locked(Diarist):
        def __init__(self, game, seed):
            self.lock = threading.Lock()

    with pytest.raises(FourfoldError, match="give a class"):
        evaluate(Locked(None, 0), "quarto", "random", games=2)
    assert evaluate(Locked, "quarto", "random", games=2).agent == "Locked"


def test_a_class_needs_only_choose_and_may_keep_its_seed_under_that_name():
    class Keeps:
        def __init__(self, g, s):
            self.seed, self.random = s, np.random.default_rng(s)

        def choose(self, observation, action_mask):
            return self.random.choice(np.flatnonzero(action_mask))

    assert evaluate(Diarist, "quarto", "random", games=2).results[0].games == 2
    env = gymnasium.make("fourfold/Quarto-v0", opponent=Keeps, seat=1)
    assert len({env.reset(seed=3)[0].tobytes() for _ in range(5)}) == 1


def test_a_batched_agent_may_be_given_as_its_class_too():
    class First:
        def act(self, observations, action_masks):
            return action_masks.argmax(axis=1)

    assert evaluate(First, "quarto", "random", games=20) == evaluate(First(), "quarto", "random", games=20)


def test_a_player_that_was_made_for_other_rules_is_refused():
    player = Diarist()
    player.game = fourfold.game("quarto")
    with pytest.raises(FourfoldError, match="wrong rules"):
        evaluate(player, "quarto", "random", games=2, squares=True)


def test_after_an_opponent_fails_to_watch_the_learner_cannot_move_for_it():
    class Blind(Diarist):
        def watch(self, observation):
            raise TimeoutError

    env = gymnasium.make("fourfold/Quarto-v0", opponent=Blind, seat=0)
    env.reset()
    for reason in ("TimeoutError", "reset"):
        with pytest.raises(FourfoldError, match=reason):
            env.step(16)


def test_where_it_cannot_work_the_error_says_why():
    assert_refused(run_here("eval", f"{WHOLE_TURN}@10", "--game", "quarto"), "cannot guide a search", "one game")
    with pytest.raises(FourfoldError, match="follows one game"):
        exploit(WHOLE_TURN, "quarto")


def test_after_an_undo_it_is_shown_the_game_anew():
    session = Setup(fourfold.game("quarto"), Diarist(), seed=0).deal(0)
    for _ in range(3):
        session.act(session.legal_actions()[0])
        while not session.my_turn:
            session.reply()
    last_action = session.steps[4].action
    session.undo()
    session.act(last_action)
    session.reply()
    (first, _, before), (second, _, after) = DIARIES
    assert first is not second
    assert (len(before), len(after)) == (6, 5)
    assert np.array_equal(after, before[:5])


def test_rules_text_has_the_options_and_the_terminals_help(game):
    text = game.rules_text()
    assert game.moves().HELP in text
    assert f"for {game.players} players" in text
    assert ("2x2" in text) == game.options.get("squares", False)


def test_the_chat_example_keeps_one_history_for_each_game_and_tries_again():
    example, lengths = runpy.run_path(str(EXAMPLES / "language_model.py")), []

    def ask(messages):
        lengths.append(len(messages))
        return (
            "Let me think."
            if len(messages) == 2
            else example["first_listed"](messages[:2] if len(messages) == 4 else messages)
        )

    evaluate(example["ChatPlayer"](fourfold.game("quarto"), ask), against="random", games=4)
    assert lengths.count(2) == lengths.count(4) == 4 < len(lengths) - 4


def test_the_frame_stack_example_acts_as_in_its_own_loop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["frame_stack.py", "--steps", "1", "--games", "2"])
    example = runpy.run_path(str(EXAMPLES / "frame_stack.py"), run_name="__main__")
    starts, env, ends = [PLACING, "..02/..e6/d.../.... 1", "6..a/..../.0.b/.... -"], example["env"], []
    evaluate(example["player"], against="pretrained", games=1, positions=starts, record="games")
    env.unwrapped.set_opponent("pretrained")
    for start in starts:
        observation, info = env.reset(options={"position": start})
        while info["action_mask"].any():
            action = example["model"].predict(observation, action_masks=info["action_mask"], deterministic=True)[0]
            observation, *_, info = env.step(action)
        ends.append(env.unwrapped.position())
    assert set(ends) <= {json.loads(line)["positions"][-1] for line in (tmp_path / "games").read_text().splitlines()}
