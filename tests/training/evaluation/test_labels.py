import pytest
from hypothesis import given
from hypothesis import strategies as st
from sb3_contrib import MaskablePPO

from fourfold_lab import VersusVecEnv, compare, evaluate, exploit, tournament
from fourfold_lab.evaluation.records import read_records
from fourfold_lab.printing import decimal, percent, short_labels

HOME = "/home/someone/experiments/2026/quarto"
GRID = [f"grid/{algo}-symmetric-width128-ent0.01-lr{rate}-seed*" for algo in ("ppo", "az") for rate in ("3e-4", "1e-3")]


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["greedy", "runs/a", "greedy", "greedy #2"], ["greedy", "runs/a", "greedy", "greedy #2"]),
        (GRID, GRID),
        ([f"{HOME}/{name}" for name in GRID], [f"quarto/{name}" for name in GRID]),
        ([f"{HOME}/{'x' * 40}.py:Careful", "random"], [f"2026/quarto/{'x' * 40}.py:Careful", "random"]),
        ([f"{HOME}/a/checkpoints/step-4096.safetensors@8"], ["a/checkpoints/step-4096.safetensors@8"]),
        ([f"{HOME}/ppo/x/lr1/seed-1", f"{HOME}/az/x/lr2/seed-2"], ["ppo/x/lr1/seed-1", "az/x/lr2/seed-2"]),
        ([f"{HOME}/greedy", "greedy"], ["2026/quarto/greedy", "greedy"]),
        ([f"{HOME}/human/"], ["quarto/human/"]),
        ([f"{HOME}/runs/a-1,{HOME}/runs/a-2,greedy"], ["quarto/runs/a-1,quarto/runs/a-2,greedy"]),
        ([r"C:\Users\someone\experiments\ppo\model.zip"], [r"experiments\ppo\model.zip"]),
        ([], []),
    ],
)
def test_labels_keep_what_tells_agents_apart(names, labels):
    assert short_labels(names) == labels


PIECES = st.lists(st.sampled_from(["a", "a/", "b/", "/", "\\", "greedy", ","]), max_size=6).map("".join)


@given(PIECES, st.lists(PIECES), st.lists(PIECES, max_size=1))
def test_labels_are_as_distinct_as_the_names_and_none_passes_for_a_baseline(start, ends, others):
    names = [*(start + end for end in ends), *others, "greedy"]
    labels = short_labels(names)
    assert len(set(labels)) == len(set(names)) == len(set(zip(names, labels, strict=True)))
    assert labels[-1] == "greedy"


class Twin:
    def __init__(self, name="Twin"):
        self.name = name

    def act(self, observations, masks):
        return masks.argmax(axis=1)


def names_in(evaluation):
    return [evaluation.agent, *(result.opponent for result in evaluation.results)]


def test_different_objects_of_one_name_are_numbered_in_results_and_records(tmp_path):
    first, second, third = Twin(), Twin(), Twin()
    found = evaluate(first, "quarto", [second, first, third], 2, record=tmp_path / "games")
    assert names_in(found) == ["Twin", "Twin #2", "Twin", "Twin #3"]
    opponents = [record.agents[1 - record.subject] for record in read_records(tmp_path / "games")]
    assert opponents[::2] == names_in(found)[1:]

    comparison = compare([[first, second], [third]], "quarto", Twin(), 4)
    assert [group.runs for group in comparison.groups] == [("Twin", "Twin #2"), ("Twin #3",)]
    assert comparison.opponent == "Twin #4"

    exploit(Twin("adversary"), "quarto", 2, budget=0, record=tmp_path / "traps")
    assert set(read_records(tmp_path / "traps")[0].agents) == {"adversary", "adversary #2"}


def test_two_live_models_are_told_apart():
    first, second = (MaskablePPO("MlpPolicy", VersusVecEnv("quarto", 2, "random"), seed=seed) for seed in (1, 2))
    assert names_in(evaluate(first, against=second, games=2)) == ["MaskablePPO", "MaskablePPO #2"]


def test_a_baseline_keeps_its_name():
    [match] = tournament([Twin("greedy"), "greedy"], "quarto", 2).matches
    assert (match.agent, match.result.opponent) == ("greedy #2", "greedy")
    assert names_in(evaluate(Twin("greedy"), "quarto", games=2)) == ["greedy #2", "random", "greedy", "careful"]
    assert names_in(evaluate(Twin("greedy"), "quarto", "random", 2)) == ["greedy", "random"]
    assert names_in(evaluate("pretrained", "quarto", "pretrained-v1", 2)) == ["pretrained-v1"] * 2


def test_no_number_is_rounded_to_none_or_all():
    assert [percent(share) for share in (0, 1 / 200, 0.25, 1999 / 2000, 1)] == ["0%", "0.5%", "25%", "99.95%", "100%"]
    assert [percent(1 / 201), percent(1 / 5000, 1)] == ["0.5%", "0.02%"]
    assert [decimal(value) for value in (-1e-17, -0.0004, 0.99975, 1)] == ["0.000", "-0.0004", "0.9998", "1.000"]
    assert decimal(-0.0, 2, "+") == "+0.00"
