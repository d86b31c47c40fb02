"""Reports in a real browser, from a small phone to a desktop."""

import itertools
import shutil
from pathlib import Path

import pytest

from commands import run_here
from fourfold_lab import train
from pages import DESKTOP, PHONE, shoot

pytestmark = pytest.mark.browser

SMALL_PHONE = {"width": 320, "height": 568}
PLAYER = """import time
class Agent:
    calls = 0
    def choose(self, observation, action_mask):
        Agent.calls += 1
        {}
        return int(action_mask.argmax())
"""
SLIPS = {
    "bartholomew-featherstonehaugh": "pass",
    "erik": "assert Agent.calls != 2",
    "fatima": "time.sleep(9 * (Agent.calls == 20))",
    "gus": "def",
    "hana": "1 / 0",
}
#: The steps at which each seed of the grid's runs measured.
MEASURED = ([0, 1000, 2000], [0, 700, 1400, 2100, 2800])
GROUPS = [
    f"grid/{algo}-symmetric-width128-ent0.01-lr{rate}-seed*" for algo in ("ppo", "az") for rate in ("3e-4", "1e-3")
]
RUN = GROUPS[0].replace("*", "0")
LONG_CLASS = "experiments/2026/autumn/submissions/an_agent_with_a_very_long_file_name.py:Agent"
#: Each text of a figure: its size as drawn, and its box.
FIGURE_TEXTS = """() => [...document.querySelectorAll("svg text, .plot span, .chart span, .legend li")].map((text) => ({
  size: parseFloat(getComputedStyle(text).fontSize) * (text.getScreenCTM?.().a ?? 1),
  ...text.getBoundingClientRect().toJSON(),
}))"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    for name, slip in SLIPS.items():
        (folder / "class" / name).mkdir(parents=True)
        (folder / "class" / name / "agent.py").write_text(PLAYER.format(slip))
    (folder / "class/ivan").mkdir()

    file = folder / LONG_CLASS.partition(":")[0]
    file.parent.mkdir(parents=True)
    file.write_text(PLAYER.format("pass"))

    for seed, steps in enumerate(MEASURED):
        small = {"network": "mlp", "n_envs": 4, "n_steps": 16, "eval_games": 2, "eval_against": "random"}
        run = train("quarto", folder / f"seed{seed}", steps=256, seed=seed, evaluations=2, **small)
        (run.path / "metrics.csv").write_text("steps,score_random\n" + "".join(f"{x},{x / 3000}\n" for x in steps))
        for group in GROUPS:
            shutil.copytree(run.path, folder / group.replace("*", str(seed)))
    return folder


@pytest.fixture
def report(browser, folder, monkeypatch):
    """Run a command, check its report at every size, and return the page at the smallest."""
    monkeypatch.chdir(folder)
    with browser.new_page() as page:

        def open_report(name, command):
            done = run_here(*command.split(), "--report", "page.html")
            assert done.returncode == 0, done.stderr
            page.set_content(Path("page.html").read_text("utf-8"))
            for size in (DESKTOP, PHONE, SMALL_PHONE):
                page.set_viewport_size(size)
                shoot(page, f"report-{name}")
                assert_readable(page)
            return page

        yield open_report


def assert_readable(page):
    width = page.viewport_size["width"]
    texts = page.evaluate(FIGURE_TEXTS)
    assert min(text["size"] for text in texts) >= 11
    assert all(0 <= text["left"] < text["right"] <= width for text in texts)
    assert [pair for pair in itertools.combinations(texts, 2) if overlap(*pair)] == []
    assert page.locator(".table").evaluate_all("all => all.every((each) => each.scrollWidth <= each.clientWidth + 1)")


def overlap(a, b):
    across = min(a["right"], b["right"]) - max(a["left"], b["left"])
    down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
    return across > 0.5 and down > 0.5


def first_column(page, heading):
    return page.locator(f"h2:has-text('{heading}') ~ .table").first.locator("td:first-child").all_inner_texts()


def test_a_class_finds_its_faults_and_its_missing_folder_by_the_ratings(report):
    flags = "--game quarto --on-fault forfeit --move-time 1 --games 12"
    page = report("class", f"tournament class/*/agent.py:Agent careful {flags}")
    headings = page.locator("h2").all_inner_texts()
    assert headings[:6] == ["Ratings in quarto-v0", "Missing", "Failed", "Faults", "Cross table", "Matches"]
    assert headings.count("Warnings") == 1
    rated = ["bartholomew-featherstonehaugh", "careful", "erik †", "fatima †"]
    assert sorted(page.locator(".plot span").all_inner_texts()) == rated
    assert sorted(first_column(page, "Ratings")) == sorted(first_column(page, "Cross table")) == rated
    assert first_column(page, "Missing") == [str(Path("class/ivan"))]
    assert first_column(page, "Failed") == ["gus", "hana"]
    assert first_column(page, "Faults") == ["erik", "fatima", "gus", "hana"]


def test_a_comparison_keeps_its_groups_names_and_has_a_dot_for_each_measurement(report):
    page = report("compare", f"compare {' '.join(GROUPS)} --against random --games 4")
    assert page.locator(".plot span").all_inner_texts() == page.locator(".legend li").all_inner_texts() == GROUPS
    frame = page.locator(".chart > svg").evaluate("(svg) => svg.getBoundingClientRect().toJSON()")
    for curve in page.locator(".chart g").all():
        centres = [(box := dot.bounding_box())["x"] + box["width"] / 2 for dot in curve.locator("circle").all()]
        steps = [2800 * (centre - frame["left"]) / frame["width"] for centre in centres]
        assert steps == pytest.approx([*MEASURED[0], *MEASURED[1]], abs=10)
    assert page.locator(".chart g").count() == len(GROUPS)


def test_a_runs_history_begins_with_its_curve(report):
    page = report("history", f"eval {RUN} --all --against random,{LONG_CLASS} --games 4")
    assert page.locator("h2").first.inner_text() == "Learning curve"
    label = "autumn/submissions/an_agent_with_a_very_long_file_name.py:Agent"
    assert page.locator(".legend li").all_inner_texts() == ["against random", f"against {label}"]
    assert page.locator(".chart circle").count() == 2 * len(first_column(page, "Against random")) == 6


@pytest.mark.parametrize(
    "command",
    [f"eval {RUN} --against random,{LONG_CLASS} --games 4", f"exploit {RUN} --games 2 --budget 0", "grade greedy"],
    ids=lambda command: command.split()[0],
)
def test_the_other_reports_are_readable_on_a_phone(report, command):
    report(command.split()[0], command)
