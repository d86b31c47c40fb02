"""Reading and writing position texts, and the recorded games that pin every encoding."""

import hashlib
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fourfold
from fourfold import FourfoldError
from paths import FIXTURES
from reference import quarto, uno_quatro
from reference.lockstep import UNO_QUATRO_OPTIONS, follow, live_positions, naive

QUARTO, UNO_QUATRO = fourfold.game("quarto"), fourfold.game("uno-quatro")
EMPTY = "-/-/-/-/-/-/-"
LINE = "R0/R2/R4/R1s/G1p/-/-"
PLAYTHROUGHS = FIXTURES / "playthroughs-v0.jsonl"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected the board"),
        ("..../..../..../....", "expected the board"),
        ("..../..../..../.... - 0", "expected the board"),
        ("..../..../.... -", "four rows"),
        ("...../.../..../.... -", "four rows"),
        ("g.../..../..../.... -", "unknown piece 'g'"),
        ("..../..../..../.... 10", "unknown piece '10'"),
        ("..../..../..../.... .", "unknown piece '.'"),
        ("٣.../..../..../.... -", "unknown piece"),
        ("3..3/..../..../.... -", "piece 3 is used more than once"),
        ("3.../..../..../.... 3", "piece 3 is used more than once"),
        ("0123/..../..../.... -", "finished: the board holds a winning line"),
        ("...1/..3./.5../7... 0", "finished: the board holds a winning line"),
        ("0e35/bd86/7c21/94fa -", "finished"),
        ("." * 5000, "at most 4,096 characters"),
        (None, "must be text"),
        (b"..../..../..../.... -", "must be text"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_quarto_refusals(text, cause):
    with pytest.raises(FourfoldError, match=cause):
        QUARTO.load(text)


def test_a_full_quarto_board_without_a_line_is_refused():
    drawn = next(record for record in playthroughs() if record["game"] == "quarto-v0" and not any(record["rewards"]))
    with pytest.raises(FourfoldError, match="the board is full"):
        QUARTO.load(drawn["positions"][-1])


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (f"{EMPTY} R0/G1 0", {}, "expected TRAYS HANDS SEAT PHASE"),
        ("-/-/-/-/-/- R0/G1 0 place", {}, "expected 7 trays, found 6"),
        (f"{EMPTY} R0/G1/Y1 0 place", {}, "expected 2 hands, found 3"),
        (f"{EMPTY} R0/G1 0 place", {"players": 3}, "expected 3 hands, found 2"),
        (f"{EMPTY} R6/G1 0 place", {}, "unknown tile 'R6'"),
        (f"{EMPTY} R0,,R2/G1 0 place", {}, "unknown tile ''"),
        (f"{EMPTY} R0s/G1 0 place", {}, "R0s is overused: the box holds 0"),
        ("R0/-/-/-/-/-/- R0/G1 0 place", {}, "R0 is overused: the box holds 1"),
        ("R0,G1,Y2,B3,R4,G2,Y1/-/-/-/-/-/- R2/G3 0 place", {}, "a tray is overfull"),
        (f"{EMPTY} R0,R2,R4,R5/G1 0 place", {}, "a hand is overfull"),
        (f"{EMPTY} R0/G1 2 place", {}, "seat must be from 0 to 1"),
        (f"{EMPTY} R0/G1 -1 place", {}, "seat must be from 0 to 1"),
        (f"{EMPTY} R0/G1 0 plaice", {}, "Did you mean 'place'"),
        (f"{EMPTY} R0/G1 0 place:1", {}, "the phase must be"),
        (f"{EMPTY} R0/G1 0 drawn", {}, "the phase must be"),
        (f"{EMPTY} R0/G1 0 over:0", {}, "finished"),
        (f"{EMPTY} R0/G1 0 over:-", {}, "finished"),
        *(
            (f"{LINE} Y1/G1 0 {phase}", {"tiles": uno_quatro.KINDS[:60]}, "holds a line")
            for phase in ("place", "discard", "draw", "drawn:Y1")
        ),
        *(
            (f"{LINE} Y1/G1 0 {phase}", {"tiles": uno_quatro.KINDS[:60], "win_before_action": True}, "holds a line")
            for phase in ("swap", "push:5")
        ),
        *(
            (
                f"R0/G1/R0/G1/R0/G1/R0 B5/B5 0 {phase}",
                {"tiles": "R0 " * 4 + "G1 " * 3 + "B5 " * 5},
                "no tile off the board fits",
            )
            for phase in ("place", "discard")
        ),
        *((f"R1s/R1p/-/-/-/-/- R0,R2,R4/G1 0 {phase}", {}, "three tiles") for phase in ("draw", "swap", "push:2")),
        ("R0,G1,R0,G1,R0,G1/G1,R0,G1,R0/-/-/-/-/- R0/G1 0 draw", {"tiles": "R0 G1 " * 6}, "bag, which is empty"),
        (f"{EMPTY} R0/G1 0 drawn:G1", {}, "G1 is not in the acting hand"),
        ("R1s,R0/-/-/-/-/-/- R2/G1 0 swap", {}, "needs a Swap tile on top"),
        ("R1p/-/-/-/-/-/- R2/G1 0 push:2", {}, "tray 2 to hold just a Push tile"),
        ("R0,R1p/-/-/-/-/-/- R2/G1 0 push:1", {}, "tray 1 to hold just a Push tile"),
        ("R1s/-/-/-/-/-/- R2/G1 0 push:1", {}, "tray 1 to hold just a Push tile"),
        ("R1p/-/-/-/-/-/- R2/G1 0 push:0", {}, "from 1 to 7"),
        ("R1p/-/-/-/-/-/- R2/G1 0 push:8", {}, "from 1 to 7"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_uno_quatro_refusals(text, options, cause):
    with pytest.raises(FourfoldError, match=cause):
        fourfold.game("uno-quatro", **options).load(text)


@pytest.mark.parametrize(
    ("game", "text", "written"),
    [
        (QUARTO, "  0... / .5../..A./...F \t 3\r\n", "0.../.5../..a./...f 3"),
        (
            UNO_QUATRO,
            " r0, R2 /-/g2S/-/-/-/-   b5M,r4,G1/Y3,B1,y0s 0 PLACE\n",
            "R0,R2/-/G2s/-/-/-/- R4,G1,B5m/Y0s,Y3,B1 0 place",
        ),
        (UNO_QUATRO, f"{EMPTY} R0/- 0 discard", f"{EMPTY} R0/- 0 place"),
        (UNO_QUATRO, f"{EMPTY} R0/- 1 place", f"{EMPTY} R0/- 1 discard"),
        (UNO_QUATRO, f"{EMPTY} G1,R0/- 0 Drawn:g1", f"{EMPTY} R0,G1/- 0 drawn:G1"),
        (UNO_QUATRO, "R0/R2/R4/R1s/-/-/- G1/- 0 swap", "R0/R2/R4/R1s/-/-/- G1/- 0 swap"),
        (UNO_QUATRO, "R0/R2/R4/R1p/-/-/- G1/- 0 push:4", "R0/R2/R4/R1p/-/-/- G1/- 0 push:4"),
    ],
)
def test_spellings_that_load(game, text, written):
    assert game.position(game.load(text)) == written


@pytest.mark.parametrize(
    "game", [QUARTO, fourfold.game("uno-quatro", **UNO_QUATRO_OPTIONS["repeats"])], ids=["quarto", "uno-quatro"]
)
def test_every_live_position_loads_as_it_was(game):
    for position in live_positions(game, 4, seed=0):
        assert_loads_like_the_reference(game, position)


def assert_loads_like_the_reference(game, text, actions=0):
    batch, twin = fourfold.batch(game, 1, seed=0, autoreset=False), naive(game, text)
    step = batch.reset(position=text)
    for index in range(actions + 1):
        assert batch.position() == twin.text()
        assert step.observation[0].tolist() == twin.observation(twin.seat)
        legal = twin.legal()
        assert np.flatnonzero(step.action_mask).tolist() == legal
        if not legal or index == actions:
            return
        fourfold.agent("greedy", game, seed=0).act(step.observation, step.action_mask)
        step = batch.step([action := legal[len(text) % len(legal)]])
        follow(twin, action, batch.position())


@given(st.permutations(range(16)), st.sets(st.integers(0, 15)), st.booleans())
def test_any_quarto_board_loads_unless_it_is_finished(pieces, cells, holding):
    board = [pieces.pop() if cell in cells else None for cell in range(16)]
    text = quarto.Quarto(board, pieces[0] if holding and pieces else None).text()
    if quarto.has_line(board) or len(cells) == 16:
        with pytest.raises(FourfoldError, match="finished"):
            QUARTO.load(text)
    else:
        assert_loads_like_the_reference(QUARTO, text, actions=3)


@settings(max_examples=200)
@given(
    st.randoms(use_true_random=True), st.sampled_from(sorted(UNO_QUATRO_OPTIONS)), st.sampled_from(uno_quatro.PHASES)
)
def test_any_uno_quatro_position_loads_unless_the_rules_refuse_it(rng, name, phase):
    game = fourfold.game("uno-quatro", **UNO_QUATRO_OPTIONS[name])
    bag = rng.sample(game.tiles, len(game.tiles))
    hands, trays = (
        [[bag.pop() for _ in range(min(rng.randint(0, most), len(bag)))] for _ in range(count)]
        for count, most in ((game.players, 3), (7, rng.randint(1, 6)))
    )
    seat = rng.randrange(game.players)
    focus = rng.randrange(7) if phase == "push" else rng.choice(hands[seat] + game.tiles[:1])
    twin = uno_quatro.UnoQuatro(trays, hands, bag, seat, phase, focus)
    refused = (
        (phase in ("place", "discard") and not twin.anything_fits())
        or (uno_quatro.has_line(trays) and (game.win_before_action or phase not in ("swap", "push")))
        or (phase in ("draw", "swap", "push") and len(twin.hand) == 3)
        or (phase == "draw" and not bag)
        or (phase == "drawn" and focus not in twin.hand)
        or (phase == "swap" and not any(tray[-1].endswith("s") for tray in trays if tray))
        or (phase == "push" and [tile[-1] for tile in trays[focus]] != ["p"])
    )
    if refused:
        with pytest.raises(FourfoldError):
            game.load(twin.text())
    else:
        assert_loads_like_the_reference(game, twin.text(), actions=3)


@pytest.mark.parametrize(
    ("game", "valid"),
    [(QUARTO, "0.../.5../..a./...f 3"), (UNO_QUATRO, "R0,R2/R1p/G2s/-/-/-/- R4,G1/Y0s,Y3,B1 0 push:2")],
    ids=["quarto", "uno-quatro"],
)
@settings(max_examples=200)
@given(
    start=st.integers(0, 50),
    length=st.integers(0, 2) | st.just(50),
    insert=st.text(max_size=30) | st.text("RGYB0123456789afspm-./,: ", max_size=3),
)
def test_damaged_text_loads_or_gets_one_printable_line(game, valid, start, length, insert):
    try:
        written = game.position(game.load(valid[:start] + insert + valid[start + length :]))
    except FourfoldError as error:
        assert str(error).isprintable()
    else:
        assert game.position(game.load(written)) == written


def playthroughs():
    return [json.loads(line) for line in PLAYTHROUGHS.read_text().splitlines()]


def play_through(game, options, seed, actions):
    """Return all that a recorded game pins: positions, legal actions, a digest of every seat's view, and rewards."""
    env, positions, legal, views = fourfold.env(game, on_illegal="raise", **options), [], [], hashlib.sha256()
    env.reset(seed=seed)
    for action in [*actions, None]:
        positions.append(env.position())
        legal.append(np.flatnonzero(env.last()[0]["action_mask"]).tolist())
        views.update(env.state().tobytes())
        rewards = list(env.rewards.values())
        env.step(action)
    return {"positions": positions, "legal": legal, "views": views.hexdigest(), "rewards": rewards}


@pytest.mark.parametrize("record", playthroughs(), ids=lambda record: f"{record['game']}-{record['seed']}")
def test_recorded_games_replay_exactly(record):
    """A failure here is a change of rules, chance or encoding, which needs a new version of the game."""
    given_parts = {name: record[name] for name in ("game", "options", "seed", "actions")}
    assert given_parts | play_through(**given_parts) == record
