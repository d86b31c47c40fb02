"""Runs the examples in the README and the manual. Each page has a folder and a namespace of its own."""

import inspect
import pkgutil
import re
import subprocess
import sys

import pytest
import typer

import fourfold
import fourfold_lab
from commands import run_here
from fourfold_lab import evaluate
from fourfold_lab.cli import make_app
from manual import blocks, commands, run_examples
from paths import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
#: Their first script trains for half a minute.
LEARNING = [ROOT / "README.md", ROOT / "docs/tutorial.md"]
REFERENCE_TEXT = (ROOT / "docs/reference.rst").read_text(encoding="utf-8")
#: Each function and class in the reference, with the members that are listed for it.
LISTED = dict(
    re.findall(
        r"auto(?:class|function):: ([\w.]+)\S*\n(?:   :members:((?:.*,\n)*.*))?",
        REFERENCE_TEXT,
    )
)
REFERENCE = [
    name
    for owner, members in LISTED.items()
    for name in (owner, *(f"{owner}.{member}" for member in re.findall(r"\w+", members)))
    if not re.search("rllib|tianshou|torchrl", name)  # Their libraries are not installed here.
]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page not in LEARNING and {"python", "sh"} & dict(blocks(page)).keys()],
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path, monkeypatch):
    assert run_examples(page, tmp_path, monkeypatch) > 0


@pytest.mark.slow
@pytest.mark.parametrize("page", LEARNING, ids=lambda page: page.name)
def test_a_newcomers_first_script_beats_greedy(page, tmp_path, monkeypatch):
    run_examples(page, tmp_path, monkeypatch)
    for model in ["quarto.zip", "uno-quatro.zip"] if page.name == "README.md" else ["quarto.zip"]:
        assert evaluate(model, against="greedy", games=400).results[0].interval[0] > 0.5


def explained_arguments(docstring):
    """Return the names that have an entry of at least two words under `Args:`. A mention elsewhere explains nothing."""
    section = re.search(r"(?m)^Args:\n((?:    .*\n?)+)", docstring)
    return re.findall(r"(?m)^    \**(\w+): \S+ \S+", section[1]) if section else []


@pytest.mark.parametrize("name", REFERENCE)
def test_the_reference_explains_every_argument(name):
    documented = pkgutil.resolve_name(name)
    text = inspect.getdoc(documented)
    assert text
    is_made_by_others = f"{name}()" in REFERENCE_TEXT
    if inspect.isclass(documented) and (is_made_by_others or "__init__" not in vars(documented)):
        return
    arguments = inspect.signature(documented).parameters.keys() - {"self"}
    assert arguments - set(explained_arguments(text)) == set()


def test_the_reference_has_every_public_name():
    public = [f"{package.__name__}.{name}" for package in (fourfold, fourfold_lab) for name in package.__all__]
    listed = [pkgutil.resolve_name(name) for name in REFERENCE]
    missing = [name for name in public if callable(found := pkgutil.resolve_name(name)) and found not in listed]
    assert missing == ["fourfold.FourfoldError"]  # It is listed among the exceptions.


def test_the_list_of_commands_cuts_no_summary_short(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    summaries = run_here("--help").stdout.partition("Commands:")[2]
    assert "tournament" in summaries
    assert "..." not in summaries


@each_page
def test_long_commands_have_real_flags(page):
    group = typer.main.get_command(make_app())
    for language, text in blocks(page):
        for name, *arguments in commands(text, "$ ") if language == "console" else ():
            command = group if name.startswith("-") else group.commands[name]
            known = {flag for parameter in command.params for flag in parameter.opts + parameter.secondary_opts}
            assert {word for word in [name, *arguments] if word.startswith("--")} <= known | {"--help"}


@each_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8")):
        file, _, anchor = target.partition("#")
        linked = page.parent / file if file else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], target


@pytest.mark.slow
def test_the_example_of_an_own_agent_runs():
    result = subprocess.run(
        [sys.executable, ROOT / "examples/own_agent.py"], capture_output=True, text=True, check=True
    )
    assert float(re.search(r"(?m)^random .* (\d\.\d+)–\d", result.stdout)[1]) > 0.5
