"""The compiled rules against the naive ones."""

import itertools
from collections import Counter

import numpy as np
import pytest

import fourfold
from fourfold.games.uno_quatro.layout import TILE_NAMES
from reference import quarto, uno_quatro
from reference.lockstep import UNO_QUATRO_OPTIONS, naive, play_both

UNO_QUATRO_EVENTS = {
    *uno_quatro.PHASES,
    *("result None", "result won", "result drawn", "result truncated"),
    *("full tray", "full board", "empty bag", "empty hand", "line in mid-turn"),
    *("discard with an empty bag", "drawn tile has a twin"),
}


def compare(game, games, seed):
    """Check every step of some games, and return what happened in them."""
    events = set()
    for position, views, step, twin in play_both(game, games, seed):
        assert position == twin.text()
        assert np.flatnonzero(step.action_mask).tolist() == twin.legal(), position
        assert step.seat == twin.seat, position
        assert views.tolist() == [twin.observation(seat) for seat in range(game.players)], position
        assert step.observation.tobytes() == views[twin.seat].tobytes()
        assert step.rewards.tolist() == np.float32(twin.rewards()).tolist(), position
        assert (step.terminated, step.truncated) == (twin.result in ("won", "drawn"), twin.result == "truncated")
        assert not step.forfeited
        events |= {f"result {twin.result}"} if game.name == "quarto" else uno_quatro_events(twin)
    return events


def uno_quatro_events(twin):
    heights = [len(tray) for tray in twin.trays]
    happened = {
        "full tray": 6 in heights,
        "full board": min(heights) == 6,
        "empty bag": not twin.bag,
        "empty hand": not twin.hand and not twin.result,
        "discard with an empty bag": not twin.bag and twin.phase == "discard" and twin.hand,
        "drawn tile has a twin": twin.phase == "drawn" and twin.hand.count(twin.focus) > 1,
        "line in mid-turn": twin.phase in ("swap", "push") and not twin.result and uno_quatro.has_line(twin.trays),
    }
    return {f"result {twin.result}", twin.phase, *(name for name, flag in happened.items() if flag)}


@pytest.mark.parametrize("games", [150, pytest.param(3000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("squares", [False, True])
def test_quarto_matches_the_reference(games, squares):
    game = fourfold.game("quarto", squares=squares)
    assert sorted(map(list, game.lines)) == sorted(quarto.LINES + quarto.SQUARES * squares)
    assert compare(game, games, seed=games) == {"result None", "result won", "result drawn"}


@pytest.mark.parametrize("games", [10, pytest.param(200, marks=pytest.mark.slow)])
def test_uno_quatro_matches_the_reference_with_every_option(games):
    events = set()
    for seed, options in enumerate(UNO_QUATRO_OPTIONS.values()):
        events |= compare(fourfold.game("uno-quatro", **options), games, seed + games)
    assert events == UNO_QUATRO_EVENTS


def test_the_standard_box_is_the_published_list():
    assert fourfold.game("uno-quatro").tiles == uno_quatro.TILES
    assert list(TILE_NAMES) == uno_quatro.KINDS


@pytest.mark.parametrize("options", UNO_QUATRO_OPTIONS.values(), ids=UNO_QUATRO_OPTIONS)
def test_tiles_are_conserved(options, random_actions):
    game = fourfold.game("uno-quatro", **options)
    batch = fourfold.batch(game, 16, seed=1)
    step = batch.reset()
    for _ in range(30):
        for _ in range(7):
            step = batch.step(random_actions(step.action_mask))
        for state in batch._games.states:
            trays, hands = map(uno_quatro.read_groups, game.position(state).split()[:2])
            bag = [TILE_NAMES[tile] for tile in state["bag"][: state["bag_size"]]]
            assert Counter(itertools.chain(bag, *trays, *hands)) == Counter(game.tiles)


def assert_uniform(outcomes, expected):
    """Pearson's statistic must lie within five standard deviations of its mean."""
    counts = Counter(outcomes)
    assert set(counts) == set(expected)
    mean, freedom = counts.total() / len(counts), len(counts) - 1
    assert sum((count - mean) ** 2 / mean for count in counts.values()) < freedom + 5 * (2 * freedom) ** 0.5


def hands_of(batch, seat):
    fields = batch.game.views(batch.observe(seat))
    planes = fields["hand"].astype(int)
    tiles = planes @ [0, 24, 48, 72, 0, 4, 8, 12, 16, 20, 1, 2, 3]
    return [
        [TILE_NAMES[tile] for tile in hand[:size]]
        for hand, size in zip(tiles.tolist(), fields["hand_sizes"][:, 0], strict=True)
    ]


@pytest.mark.parametrize("seat", range(4))
def test_deals_are_uniform(seat):
    tiles = uno_quatro.TILES[:13]
    batch = fourfold.batch("uno-quatro", 10_000, seed=2, players=4, tiles=tiles)
    batch.reset()
    assert_uniform(map(tuple, hands_of(batch, seat)), itertools.combinations(tiles, 3))


@pytest.mark.parametrize(
    ("position", "actions", "seat", "before", "outcomes"),
    [
        ("-/-/-/-/-/-/- R0,R2,R4/B0,B1,B3 0 place", [0], 0, "R2 R4", "all but R0 R2 R4 B0 B1 B3"),
        ("R2/-/-/-/-/-/- R0,R1p,R4/B0,B1,B3 0 place", [7], 0, "R0 R4", "all but R0 R1p R4 B0 B1 B3"),
        (
            "R0/R2/R4/G1/R5/G2/G4 Y3,B3,B3s/B0,B1,B5 0 discard",
            [21, 24],
            0,
            "B3 B3s",
            "all but R0 R2 R4 G1 R5 G2 G4 B3 B3s B0 B1 B5",
        ),
        ("-/-/-/-/-/-/- R0,R2m,R4/B0,B1,B3 0 place", [7], 1, "", "B0 B1 B3"),
        ("-/-/-/-/-/-/- R0,R2m,R4/B0,B1 0 place", [7], 1, "", "B0 B1"),
    ],
    ids=["refill", "pushed tile returns", "discarded tile returns", "minus 2", "minus 2 on two tiles"],
)
def test_chance_is_uniform(position, actions, seat, before, outcomes):
    batch = fourfold.batch("uno-quatro", 4000, seed=3, on_illegal="raise")
    batch.reset(position=position)
    for action in actions:
        batch.step(np.full(len(batch), action))
    expected = set(uno_quatro.TILES) - set(outcomes.split()) if outcomes.startswith("all but") else outcomes.split()
    assert_uniform([" ".join(set(hand) - set(before.split())) for hand in hands_of(batch, seat)], expected)


@pytest.mark.parametrize("name", ["standard", "four", "repeats"])
def test_shuffling_hidden_tiles_changes_nothing_for_another_player(name, random_actions):
    game, rng = fourfold.game("uno-quatro", **UNO_QUATRO_OPTIONS[name]), np.random.default_rng(0)
    env, phases = fourfold.env(game), set()

    def seen(position, seat):
        env.reset(options={"position": position})
        view = env.observe(f"player_{seat}")
        return view["observation"].tobytes(), view["action_mask"].tobytes(), env.infos[f"player_{seat}"]

    batch, by_phase = fourfold.batch(game, 100, seed=4), {phase: [] for phase in uno_quatro.PHASES}
    step = batch.reset()
    while min(map(len, by_phase.values())) < 20:
        step = batch.step(random_actions(step.action_mask))
        for index, positions in enumerate(by_phase.values()):
            rows = np.flatnonzero(game.views(step.observation)["phase"][:, index])
            positions += map(batch.position, rows[: min(3, 20 - len(positions))])
    for position, seat in itertools.product(itertools.chain(*by_phase.values()), range(game.players)):
        twin = naive(game, position)
        hidden = rng.permutation(list(twin.unseen(seat).elements())).tolist()
        twin.hands = [hand if other == seat else [hidden.pop() for _ in hand] for other, hand in enumerate(twin.hands)]
        if twin.phase == "drawn" and twin.seat != seat:
            twin.focus = twin.hand[0]
        # `place` or `discard` is public, and follows from the hand, so it limits which hands are possible.
        if naive(game, twin.text()).phase == twin.phase:
            assert seen(twin.text(), seat) == seen(position, seat), position
            if twin.text() != position:
                phases.add(twin.phase if twin.seat != seat else "own turn")
    assert phases == {*uno_quatro.PHASES, "own turn"}
