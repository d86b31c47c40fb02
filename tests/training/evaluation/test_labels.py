import pytest
from hypothesis import given
from hypothesis import strategies as st

from fourfold_lab.printing import MAX_LABEL, decimal, percent, short_labels

HOME = "/home/someone/experiments/2026/quarto"


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["greedy", "runs/a", "greedy", "greedy #2"], ["greedy", "runs/a", "greedy", "greedy #2"]),
        ([f"{HOME}/a/best.safetensors@100", f"{HOME}/b/"], ["a/best@100", "b"]),
        ([f"{HOME}/a/checkpoints/step-000000004096.safetensors"], ["a/step-4096"]),
        ([f"{HOME}/lr{n}/x/y/seed-1" for n in (1, 2)], ["lr1/…/seed-1", "lr2/…/seed-1"]),
        ([f"{HOME}/greedy", "greedy"], ["quarto/greedy", "greedy"]),
        (
            [f"{HOME}/{name}" for name in ("careful@4", "MCTS/", "human")],
            ["quarto/careful@4", "quarto/MCTS", "quarto/human"],
        ),
        ([f"{HOME}/pretrained-v1.safetensors", f"{HOME}/b/@4"], ["quarto/pretrained-v1", "b@4"]),
        (
            [f"{'x' * 40}{tail}" for tail in ("@4", "@4 #2", ",b,c")],
            [f"{'x' * 24}…@4", f"{'x' * 21}…@4 #2", f"{'x' * 23}… +2"],
        ),
        ([r"C:\Users\someone\experiments\ppo\model.zip"], ["ppo/model.zip"]),
        ([f"{'x' * 30}lr{n}{'y' * 30}" for n in (1, 2)], [f"…{'x' * 12}lr{n}{'y' * 11}…" for n in (1, 2)]),
    ],
)
def test_labels_keep_what_tells_agents_apart(names, labels):
    assert short_labels(names) == labels


@given(
    st.lists(
        st.lists(st.sampled_from(["a", "b", "/", "best", ".safetensors", "@4", ",", "x" * 30]), max_size=6).map("".join)
    )
)
def test_labels_are_short_and_as_distinct_as_the_names(names):
    labels = short_labels(names)
    assert len(set(labels)) == len(set(names)) == len(set(zip(names, labels, strict=True)))
    assert all(len(label.partition(" [")[0]) <= MAX_LABEL for label in labels)


def test_no_number_is_rounded_to_none_or_all():
    assert [percent(share) for share in (0, 1 / 200, 0.25, 1999 / 2000, 1)] == ["0%", "0.5%", "25%", "99.95%", "100%"]
    assert [percent(1 / 201), percent(1 / 5000, 1)] == ["0.5%", "0.02%"]
    assert [decimal(value) for value in (-1e-17, -0.0004, 0.99975, 1)] == ["0.000", "-0.0004", "0.9998", "1.000"]
    assert decimal(-0.0, 2, "+") == "+0.00"
