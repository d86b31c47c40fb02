"""Runs the examples in the README and the manual. Each page has a folder and a namespace of its own."""

import re
import subprocess
import sys

import pytest
import typer

from fourfold_lab.cli import app
from manual import blocks, commands, run_examples
from paths import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if {"python", "sh"} & dict(blocks(p)).keys()], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    assert run_examples(page, tmp_path, monkeypatch) > 0


@each_page
def test_long_commands_have_real_flags(page):
    group = typer.main.get_command(app)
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


def test_the_example_of_an_own_agent_runs():
    result = subprocess.run(
        [sys.executable, ROOT / "examples/own_agent.py"], capture_output=True, text=True, check=True
    )
    assert float(re.search(r"against random: score \S+ \((\S+) to", result.stdout)[1]) > 0.5
