"""States in the caller's hands: copies, starting positions, symmetries, and views as text."""

import pickle
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest

import fourfold
from fourfold import FourfoldError
from fourfold.games.quarto.solver.solver import Solver
from reference.lockstep import UNO_QUATRO_OPTIONS


def in_play(game, random_actions, size=64, steps=12, **arguments):
    batch = fourfold.batch(game, size, seed=0, **arguments)
    step = batch.reset()
    for _ in range(steps):
        step = batch.step(random_actions(step.action_mask))
    return batch, step


def course(batch, step, steps=30):
    return [(step := batch.step(step.action_mask.argmax(1))).observation.tobytes() for _ in range(steps)]


def test_states_are_copies_that_hold_the_whole_future(game, random_actions):
    batch, step = in_play(game, random_actions)
    states, other = batch.get_states(), fourfold.batch(game, 64)
    kept, expected = states.tobytes(), course(batch, step)
    assert course(other, other.set_states(states)) == expected
    assert states.tobytes() == kept
    before = other.get_states()
    assert np.array_equal(other.set_states(states[5], where=[1, 3]).observation[[1, 3]], step.observation[[5, 5]])
    assert (other.get_states() != before).nonzero()[0].tolist() == [1, 3]
    assert (other.get_states(where=[3, 0]) == np.array([states[5], before[0]])).all()


@pytest.mark.parametrize("options", [None, *UNO_QUATRO_OPTIONS.values()], ids=["quarto", *UNO_QUATRO_OPTIONS])
def test_every_state_that_play_reaches_is_accepted(options, random_actions):
    game = fourfold.game("quarto") if options is None else fourfold.game("uno-quatro", **options)
    batch, step = in_play(game, random_actions, steps=0, autoreset=False)
    for _ in range(150):
        actions = random_actions(step.action_mask)
        actions[:2] = 1  # Sooner or later this forfeits.
        step = batch.step(actions, where=step.action_mask.any(1))
        assert np.array_equal(batch.set_states(batch.get_states()).observation, step.observation)


def test_damaged_states_are_refused_or_play_on_soundly(game, random_actions):
    rng, states = np.random.default_rng(0), in_play(game, random_actions, steps=15)[0].get_states()
    one, refused = fourfold.batch(game, 1, autoreset=False), 0
    for _ in range(1500):
        state = states[[rng.integers(64)]]
        kind, offset = game.state_dtype.fields[rng.choice(game.state_dtype.names)]
        at = offset + rng.integers(kind.itemsize, size=rng.integers(1, 3))
        state.view(np.uint8)[at] = rng.choice([0, 1, 2, 3, 5, 64, 127, 128, 255, rng.integers(256)], len(at))
        try:
            step = one.set_states(state)
        except FourfoldError:
            refused += 1
            continue
        for _ in range(6):
            assert ((step.observation >= 0) & (step.observation <= game.observation_high())).all()
            if step.action_mask.any():
                step = one.step(random_actions(step.action_mask))
        one.set_states(one.get_states())
    assert 700 < refused < 1500


def test_other_states_are_refused_and_change_nothing(random_actions):
    batch = in_play("uno-quatro", random_actions, size=2)[0]
    before = batch.get_states()
    others = [
        in_play(game, random_actions, size=2)[0].get_states()
        for game in ("quarto", fourfold.game(batch.game, players=3))
    ]
    for states in (*others, before[[0, 1, 0]], before[None], before.tobytes(), batch.game.new_states(2), None):
        with pytest.raises(FourfoldError, match="state"):
            batch.set_states(states)
    assert (batch.get_states() == before).all()
    others[0]["occupied"] = 0x1F001
    with pytest.raises(FourfoldError, match="no game of Quarto"):
        Solver().value(others[0][0])


def test_states_from_gives_the_same_view_and_deals_hidden_tiles_evenly(game, random_actions):
    batch, step = in_play(game, random_actions)
    again = batch.set_states(game.states_from(step.observation.astype(np.float32), seed=1))
    assert np.array_equal(again.observation, step.observation)
    assert np.array_equal(again.action_mask, step.action_mask)
    assert not again.seat.any()
    with pytest.raises(FourfoldError, match="row 0"):
        game.states_from(batch.observe(1))
    if game.name == "uno-quatro":
        states = game.states_from(np.repeat(batch.reset().observation[:1], 4100, axis=0))
        counts = Counter(states["hands"][:, game.players - 1].ravel().tolist())
        assert len(counts) == 41
        assert all(230 < count < 370 for count in counts.values())


def test_playing_and_mapping_commute(game, random_actions):
    batch, step = in_play(game, random_actions, size=400, steps=0)
    plain, mapped, rows = *(fourfold.batch(game, 400, autoreset=False) for _ in range(2)), np.arange(400)
    for seed in range(30):
        images, action_map = game.random_symmetry(step.observation, seed)
        plain.set_states(game.states_from(step.observation))
        masks = mapped.set_states(game.states_from(images)).action_mask
        assert np.array_equal(masks[rows[:, None], action_map], step.action_mask)
        actions = random_actions(step.action_mask)
        after, image_after = plain.step(actions), mapped.step(action_map[rows, actions])
        assert np.array_equal(game.random_symmetry(after.observation, seed)[0], image_after.observation)
        assert np.array_equal(after.rewards, image_after.rewards)
        step = batch.step(actions)


@pytest.mark.parametrize(
    ("name", "options", "count"), [("quarto", {}, 12_288), ("quarto", {"squares": True}, 3072), ("uno-quatro", {}, 2)]
)
def test_every_symmetry_is_drawn(name, options, count):
    game = fourfold.game(name, **options)
    observations = np.repeat(fourfold.batch(game, 1).reset().observation, 14 * count, axis=0)
    assert len(set(map(bytes, game.random_symmetry(observations)[1].astype(np.uint8)))) == count


def test_perfect_labels_every_legal_action():
    position = "..02/..e6/d.../.... 1"
    step = fourfold.batch("quarto", 1).reset(position=position)
    (values,) = fourfold.agent("perfect", "quarto").action_values(step.observation)
    assert {action: value for action, value in enumerate(values) if not np.isnan(value)} == fourfold.solve(
        position
    ).actions


def test_a_clone_goes_on_by_itself_and_a_seed_changes_its_draws():
    def ending(env):
        for _ in env.agent_iter():
            view, _, terminated, truncated, _ = env.last()
            env.step(None if terminated or truncated else view["action_mask"].argmax())
        return env.position()

    env = fourfold.env("uno-quatro")
    env.reset(seed=0)
    twins, start = [env.clone(seed) for seed in (None, 1, 1, 2)], env.position()
    assert {twin.position() for twin in twins} == {start}
    same, one, one_again, two = map(ending, twins)
    assert (env.position(), env.agents) == (start, env.possible_agents)
    assert ending(env) == same != one == one_again != two


def test_every_new_game_starts_from_one_of_the_positions(game, random_actions):
    from fourfold_lab import VersusVecEnv

    source = in_play(game, random_actions, size=3, steps=9)[0]
    positions, name = [source.position(row) for row in range(3)], f"fourfold/{game.gymnasium_name}-v0"
    aec, single = fourfold.env(game, positions=positions), gymnasium.make(name, positions=positions, **game.options)
    for env in (aec, single):
        assert {(env.reset(seed=seed), env.unwrapped.position())[1] for seed in range(30)} == set(positions)
    batch, step = in_play(game, random_actions, steps=0, positions=positions)
    vector = gymnasium.make_vec(name, 32, positions=positions, autoreset_mode="SameStep", **game.options)
    vec_env = VersusVecEnv(game, 32, seed=0, positions=iter(positions))
    vector.reset(seed=0), vec_env.reset()
    starts = {batch: set(), vector: set(), vec_env: set()}
    for _ in range(30):
        step = batch.step(random_actions(step.action_mask))
        ends = (step.terminated, *(env.step(random_actions(env.action_masks()))[2] for env in (vector, vec_env)))
        for (env, seen), ended in zip(starts.items(), ends, strict=True):
            seen.update(map(env.position, np.flatnonzero(ended)))
    assert list(starts.values()) == [set(positions)] * 3


@pytest.mark.parametrize(
    ("positions", "cause"),
    [
        ([], "number of positions"),
        ("..../..../..../.... -", "a list"),
        ([3], "must be text"),
        (["0123/..../..../.... -"], "finished"),
    ],
)
def test_bad_positions_are_refused(positions, cause):
    with pytest.raises(FourfoldError, match=cause):
        fourfold.batch("quarto", 1, positions=positions)


def test_what_show_lists_is_read_back_and_no_hidden_tile_is_shown(game, random_actions):
    batch, step = in_play(game, random_actions, size=4, steps=0)
    for _ in range(25):
        for observation, mask, state in zip(step.observation, step.action_mask, batch.get_states(), strict=True):
            text, legal = game.show(observation), np.flatnonzero(mask).tolist()
            listed = text.rpartition("Legal actions: ")[2].split("; ")
            assert listed == [game.describe(state, action) for action in legal]
            assert game.read_action(observation, listed[-1].upper() + ".") == legal[-1]
            if game.name == "uno-quatro":
                trays, hands = game.position(state).split()[:2]
                visible = re.findall(r"\w\d\w?", f"{trays} {hands.split('/')[state['seat']]}")
                assert set(re.findall(r"[RGYB]\d\w?", text)) == set(visible)
        step = batch.step(random_actions(step.action_mask))


@pytest.mark.parametrize("writable", [False, True])
def test_a_copy_over_shared_buffers_leaves_them_alone(writable):
    from fourfold_lab import VersusVecEnv

    batch, aec, agent = (
        fourfold.batch("uno-quatro", 2),
        fourfold.env("uno-quatro"),
        fourfold.agent("greedy", "uno-quatro"),
    )
    single, vector = gymnasium.make("fourfold/UnoQuatro-v0").unwrapped, gymnasium.make_vec("fourfold/UnoQuatro-v0", 2)
    step, vec_env = batch.reset(), VersusVecEnv("uno-quatro", 2)
    uses = {
        batch: lambda twin: twin.step(step.action_mask.argmax(1)),
        aec: lambda twin: twin.step(twin.last()[0]["action_mask"].argmax()),
        agent: lambda twin: twin.act(step.observation, step.action_mask),
        **dict.fromkeys(
            (single, vector, vec_env), lambda twin: (twin.step(twin.action_masks().argmax(-1)), twin.reset())
        ),
    }
    for env in (aec, single, vector, vec_env):
        env.reset()
    for original, use in uses.items():
        buffers = []
        pickled = pickle.dumps(original, 5, buffer_callback=buffers.append)
        shared = [(bytearray if writable else bytes)(buffer.raw()) for buffer in buffers]
        use(pickle.loads(pickled, buffers=shared))
        assert list(map(bytes, shared)) == [bytes(buffer.raw()) for buffer in buffers]


def test_what_compiled_code_relies_on_cannot_be_assigned():
    batch, single = fourfold.batch("quarto", 2), gymnasium.make("fourfold/Quarto-v0").unwrapped
    for owner, name in ((batch, "size"), (batch, "game"), (fourfold.env("quarto"), "game"), (single, "game")):
        with pytest.raises(AttributeError):
            setattr(owner, name, 10**6)
    vector = gymnasium.make_vec("fourfold/Quarto-v0", 2)
    with pytest.raises(AttributeError):
        vector.num_envs = 1


def test_threads_that_share_a_batch_leave_its_states_sound(random_actions):
    batch = in_play("uno-quatro", random_actions, size=2000, steps=0, autoreset=True, on_illegal="forfeit")[0]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda action: batch.step(np.full(2000, action % 21)), range(300)))
    batch.set_states(batch.get_states())


@pytest.mark.parametrize("name", ["greedy", "mcts@50", "pretrained", "pretrained@8"])
def test_threads_can_share_an_agent(name, random_actions):
    step, agent = in_play("uno-quatro", random_actions)[1], fourfold.agent(name, "uno-quatro", seed=0)
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda at: agent.act(step.observation[at::8], step.action_mask[at::8]), [*range(8)] * 3)
    assert all(step.action_mask[np.arange(at % 8, 64, 8), actions].all() for at, actions in enumerate(answers))
