"""Runs the examples in the README and the manual. Each page has a folder and a namespace of its own."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from commands import run_here
from fourfold_lab.cli import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(text, prompt=""):
    lines = text.replace("\\\n", " ").splitlines()
    return [
        shlex.split(line.removeprefix(prompt), comments=True)[1:]
        for line in lines
        if line.startswith(f"{prompt}fourfold ")
    ]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if {"python", "sh"} & dict(blocks(p)).keys()], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    namespace = {"__name__": "__main__"}
    for language, text in blocks(page):
        if language == "python":
            exec(compile(text, str(page), "exec"), namespace)
        elif language == "toml" and (name := re.match(r"# (\S+\.toml)", text)):
            Path(name[1]).write_text(text)
        for arguments in commands(text) if language == "sh" else ():
            result = run_here(*arguments)
            assert result.returncode == 0, (arguments, result.stderr)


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
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        file, _, anchor = target.partition("#")
        linked = page.parent / file if file else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], target


def test_the_example_of_an_own_agent_runs():
    result = subprocess.run(
        [sys.executable, ROOT / "examples/own_agent.py"], capture_output=True, text=True, check=True
    )
    assert float(re.search(r"against random: score \S+ \((\S+) to", result.stdout)[1]) > 0.5
