"""A reply plays the move that it states, or is refused. The replies here are model-written."""

import re

import numpy as np
import pytest

import fourfold
from fourfold import FourfoldError
from fourfold.core.limits import MAX_REPLY_CHARS
from fourfold.core.moves import DescribedMoves
from fourfold.core.replies import HOW_TO_ANSWER, read_reply

PLACING, GIVING = "0.../.5../..a./...f 3", "0.../.5../..../...f -"
HOLDING = "-/-/-/-/-/-/- R0,R2m,G1/Y1,Y2,Y3 0 place"
PUSHING, SWAPPING = "R1p/-/-/-/-/-/- R0,G1/Y1,Y2,Y3 0 push:1", "R1s/-/-/-/-/-/- R0,G1/Y1,Y2,Y3 0 swap"
STUCK = "R0/G1/R2/G1s/R2m/G2/R1s Y3,Y5,B3/B0 0 discard"
DRAWING = "R0/G1/R2/G1s/R2m/G2/R1s Y3,Y5/B0 0 draw"
DRAWN = "-/-/-/-/-/-/- R4,B5m/B0 0 drawn:B5m"


def game_of(position):
    return fourfold.game("quarto" if "." in position else "uno-quatro")


def seen(position):
    return fourfold.batch(game_of(position), 1).reset(position=position).observation[0]


def read(position, reply):
    game = game_of(position)
    return game.describe(game.load(position), game.read_action(seen(position), reply))


PLAYED = {
    (PLACING, "place on b3"): [
        "I will place on b3.",
        "I'll put it on **B3**!",
        "`b3`",
        "```text\nb3\n```",
        "place 3 on b3",
        "I place the tall dark piece on b3",
        "Both c1 and d2 lose.\n**Final answer:** b3",
        "c1 loses. **Answer: b3**",
        "*Answer: b3*",
        "__Answer__: _b3_",
        "### Answer:\n\n```\nplace on b3\n```",
        'Answer: "b3".',
        "Answer: [b3]\r\n",
        "c1 loses, so my answer: I will play b3",
        'I must end with "Answer:" and a move.\nAnswer: b3',
        "Let me work out the answer:\nc1 loses.\nAnswer: b3",
        "Answer: b3\nLet me check c2. No.\nFinal answer: place on b3",
        r"\boxed{\text{b3}}",
        r"So I play $\boxed{b_{3}}$.",
        "**Final Answer:**\n\\[\n\\boxed{\\textbf{place on } b3}\n\\]",
        r"\boxed{\text{Answer: b3}}",
        "c1 loses. <move>b3</move>",
        "<reasoning>c1?</reasoning>\n<answer>\nb3\n</answer>",
        r"<answer>\boxed{b3}</answer>",
        "<think>c1 or d2?</think>\nb3",
        "<thinking>Answer: c1</thinking>Answer: b3",
        "Maybe \\boxed{c1}.\nAnswer: c1\n</think>\n\nAnswer: b3<|im_end|>",
        "<think>c1</think>Hmm.<think>I am in <think> tags.</think>Answer: b3",
        '```json\n{"reasoning": "Answer: c1", "move": "b3"}\n```',
        '{"Final Answer": "b3"}',
        '{"move": "b3", "final_answer": "b3", "why_this_move": "c1 loses"}',
        '<think>c1?</think>{"Move": "b3", "answer": "place on b3"}<|eot_id|>',
    ],
    (GIVING, "give 7 (tall dark square solid)"): [
        r"Piece 3 loses. The final answer is $\boxed{7}$",
        r"Final Answer: The final answer is $\boxed{7}$.",
        '{"move": "7", "why": "piece 9 is worse"}',
        '{"move": 7, "rejected": {"move": 9}}',
        "Answer: 7</s>",
        "Answer: 7<｜end▁of▁sentence｜><pad><pad>",
        "**Answer:** 7",
        "Final answer: 7",
        "Answer:\n7",
        "Answer: piece #7",
        "Answer: 7 - tall, dark, square, solid",
        "Answer: **give 7** (tall dark square solid)",
        "Answer: **7 [D*]**",
        "I give you a **tall dark square solid** piece.",
    ],
    (GIVING, "give a (short dark round hollow)"): ["Answer: a", "I will give piece A.", "a short dark round hollow"],
    (HOLDING, "place R0 in tray 3"): [
        "I'll play R0 in column 3",
        "Answer: ▲R0 → tray 3",
        "Answer: drop the red 0 tile into tray 3.",
        r"\boxed{\text{R0}\ 3}",
    ],
    (HOLDING, "place R2m in tray 2"): ["Answer: red 2 minus 2 in tray 2", "Answer: R2 minus in tray 2"],
    (SWAPPING, "swap trays 2 and 5"): ["I swap trays 2 and 5.", "Answer: 5 <-> 2", "<move>swap(2, 5)</move>"],
    (PUSHING, "push out"): ["I will push it out.", '{"answer": "push"}'],
    (PUSHING, "pass"): ["Pushing loses.\nAnswer: pass"],
    (STUCK, "discard Y5"): ["I will discard the yellow 5.", "Answer: Y5"],
    (DRAWING, "draw"): ["I draw a tile."],
    (DRAWN, "place B5m in tray 6"): ["Answer: 6", "I will place it in tray 6", '{"move": 6}'],
}

REFUSED = {
    (PLACING, "did not understand"): [
        '{"answer": "c2", "final_answer": "no, b3 is better"}',
        "b3?",
        "not b3",
        "b3...",
        "b3 b3",
        "b3/c2",
        "b3 or c1",
        "~~b3~~",
        "<s>b3</s>",
        "I won't play b3",
        "I think b3 is best.",
        "place 3 on b",
        "give b3",
        "b3, give 7",
        "A bad answer: c1",
        "The opponent's **answer:** c1",
        "Answer: b3, which is safe",
        "Answer: c2. Wait, b3.",
        r"\boxed{\cancel{b3}}",
        r"Answer: not \boxed{b3}",
        r"Answer: c2 or \boxed{b3}",
        "Answer: c2, and if that is taken, my answer: b3",
        'Here it is: {"move": "b3", "why": "Answer: c2"}',
    ],
    (PLACING, "goes on after"): [
        "Answer: c2\nWait, that loses. I'll play b3 instead.",
        "Answer: c2\nCorrected answer: b3",
        "Answer:\nb3\nc2",
        r"\boxed{c2} would lose",
        "<answer>b3</answer>?",
    ],
    (PLACING, "differ"): [
        "Answer: c2\nAnswer: b3",
        r"\boxed{c2} or \boxed{b3}",
        "<move>c2</move> Answer: b3",
        "Answer: c2 <think>No.</think> Answer: b3",
        '{"move": "c2", "move": "b3"}',
        '{"move": "c2", "answer": "b3"}',
        '{"answer": "c2", "final_answer": "b3"}',
        '{"move": "c2", "correctedMove": "b3"}',
    ],
    (PLACING, "cut off"): [
        "<think>With c1 I would lose at once, so I have to look at",
        "<thinking>Answer: c1",
        "<think>The form is <reasoning>why</reasoning> Answer: c1",
        "Answer: c1 <think>But",
        "c1 is good. Answer:",
        r"\boxed{\text{c1}",
        "<answer>c1",
        '{"move": "c1", "why": "it lo',
    ],
    (PLACING, "no answer"): ["", "</s>", "<think>Answer: b3</think>", "Answer: b3</think>"],
    (PLACING, "JSON"): ['{"cell": "b3"}', '{"move": ["b3"]}', '{"move": null}', '{"move": "b3"} {"move": "c2"}'],
    (PLACING, "is taken"): ["I will place on a1"],
    (PLACING, "piece to place is 3"): ["place 7 on b3", "Answer: place the short piece on b3"],
    (GIVING, "did not understand"): [
        "-7",
        "7.5",
        "1 7",
        "7 7",
        "7%",
        "Answer:\n1. 7",
        "Answer: 11",
        "Answer: D*",
        "Answer: **D***",
        "Answer: 7 and",
        "Answer: give a piece",
        "place on c",
        "Piece 7 loses, so:\n\n3",
        '{"move": 7.0}',
        '{"move": -7}',
        r"\boxed{\frac{7}{7}}",
    ],
    (GIVING, "all at once"): ["give 7 (short light round solid)", "give a (tall dark round solid)", "7 (D*)"],
    (GIVING, "Which one"): ["I give a tall piece"],
    (GIVING, "already on a1"): ["give 0"],
    (HOLDING, "did not understand"): ["R0 3 or 4", "R0 3, 4", "R0 -3", "R0 3.5", "■R0 3", "tile 3", "R0 in tray"],
    (HOLDING, "Which tray"): ["Answer: red 2 minus 2", "Answer: R0"],
    (HOLDING, "do not hold Y5"): ["I will place Y5 in tray 1"],
    (SWAPPING, "did not understand"): ["Answer:\n1. 7", "1) 7", "2.5", "2/5", "place 2 in tray 5", "swap 2 5 6"],
    (PUSHING, "did not understand"): ["Do not push", "push?", "push/pass", "The Push tile stays"],
    (STUCK, "did not understand"): ["discard Y5 3", "discard Y5 and Y3"],
    (STUCK, "fits nowhere"): ["place Y5"],
}


def rows(table):
    return [(position, reply, outcome) for (position, outcome), replies in table.items() for reply in replies]


@pytest.mark.parametrize(("position", "reply", "move"), rows(PLAYED))
def test_a_reply_plays_the_move_that_it_states(position, reply, move):
    assert read(position, reply) == move


@pytest.mark.parametrize(("position", "reply", "reason"), rows(REFUSED))
def test_any_other_reply_is_told_why_and_how_to_answer(position, reply, reason):
    with pytest.raises(FourfoldError, match=reason) as refusal:
        read(position, reply)
    assert str(refusal.value).endswith(HOW_TO_ANSWER)


FORMS = ("{}", "I will {}.", "Hmm.\n**Answer: {}**", r"$\boxed{{\text{{{}}}}}$", "<move>{}</move>", '{{"move": "{}"}}')


def test_every_listed_action_reads_back_in_every_form_and_phase(game, random_actions):
    starts = [None] if game.name == "quarto" or game.players > 2 else [None, PUSHING, SWAPPING, STUCK, DRAWN]
    random, phases = np.random.default_rng(0), set()
    for start in starts:
        batch = fourfold.batch(game, 1)
        step = batch.reset(seed=0, position=start)
        for _ in range(12 if start else 60):
            observation, state = step.observation[0], batch.get_states()[0]
            legal = np.flatnonzero(step.action_mask[0]).tolist()
            listed = game.show(observation).rpartition("Legal actions: ")[2].split("; ")
            assert listed == [game.describe(state, action) for action in legal]
            for action, words in zip(legal, listed, strict=True):
                assert game.moves().parse(state, words) == action
                assert game.read_action(observation, str(random.choice(FORMS)).format(words)) == action
            phases.add(game.phase(state))
            step = batch.step(random_actions(step.action_mask))
    assert len(starts) == 1 or phases == {"place", "discard", "draw", "drawn", "swap", "push"}


def test_pieces_are_read_as_they_are_drawn():
    game, observation = fourfold.game("quarto"), seen("0.../..../..../.... -")
    drawn = re.findall(r"(\w) ([(\[]..[)\]])", game.show(observation).partition("left:")[2])
    for form in ("{1}", "{0} {1}", "Answer: **{1}**", "Answer: `give {0} {1}`"):
        assert [game.read_action(observation, form.format(*pair)) for pair in drawn] == list(range(17, 32))


def described(names):
    """Return a reader for an outside game whose actions have these names, and are all legal but the first."""
    moves = DescribedMoves(lambda state, action: names[action], len(names))
    state = {"legal": 2 ** len(names) - 2}
    return lambda reply: read_reply(reply, lambda move: moves.parse(state, move))


@pytest.mark.parametrize("form", ["{}", "I will {}.", "**Answer:** `{}`", "<move>{}</move>", '{{"move": "{}"}}'])
def test_an_outside_games_own_marks_are_not_dress(form):
    names = ["wait", "wait", "e4", "e4!", "1", "-1", "bid $5", "bid 5", "Kb", "kb", "go_left", "{1, 2}", "2*3", "+"]
    assert [described(names)(form.format(name)) for name in names[1:]] == list(range(1, len(names)))


def test_an_outside_games_prose_is_not_searched():
    read_outside = described(["play 0", "play 1", "Kb", "kb"])
    assert read_outside("I will PLAY 1.") == 1
    for reply in ("I fear play 1", "play 1?", "play 10", "KB"):
        with pytest.raises(FourfoldError, match="as it is listed"):
            read_outside(reply)


def test_long_thinking_is_dropped_up_to_the_limit():
    reply = "</think>Answer: b3".rjust(MAX_REPLY_CHARS, "x")
    assert read(PLACING, "<think>" + "Answer: c1? " * 50_000 + "</think>b3") == "place on b3"
    assert read(PLACING, "Hmm. " * 50_000 + "Answer: b3") == read(PLACING, reply) == "place on b3"
    with pytest.raises(FourfoldError, match="at most 4,000,000 characters"):
        read(PLACING, "x" + reply)


@pytest.mark.parametrize("start", ["", "Answer: ", r"\boxed{b3}", '{"move": '])
@pytest.mark.parametrize("repeated", [" ", "*", "_", "`", "[", "{", "9", "<think>", "<move>", r"\boxed{", "Answer:"])
def test_a_model_that_repeats_itself_is_refused(start, repeated):
    """These would take many minutes if the time were quadratic."""
    with pytest.raises(FourfoldError):
        read(PLACING, start + repeated * (100_000 // len(repeated)) + "?")


def test_bad_arguments_are_refused():
    game, observation = fourfold.game("quarto"), seen(PLACING)
    with pytest.raises(FourfoldError, match="must be text"):
        game.read_action(observation, 5)
    with pytest.raises(FourfoldError, match="shape"):
        game.read_action(observation[None], "b3")
