"""Finds the examples in a page of the manual, and runs them in a folder and a namespace of their own."""

import re
import shlex
import shutil
import sys
from pathlib import Path

from commands import run_here
from paths import EXAMPLES


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def runnable_blocks(page):
    return [(language, text) for language, text in blocks(page) if language != "console"]


def commands(text, prompt=""):
    lines = text.replace("\\\n", " ").splitlines()
    return [
        shlex.split(line.removeprefix(prompt), comments=True)[1:]
        for line in lines
        if line.startswith(f"{prompt}fourfold ")
    ]


def run_examples(page, folder, monkeypatch):
    """Return how many ran. A block whose first line is a comment with a file's name is saved as that file."""
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    shutil.copytree(EXAMPLES, folder / "examples")
    namespace, count = {"__name__": "__main__"}, 0
    for language, text in runnable_blocks(page):
        if name := re.match(r"# (\S+\.(?:toml|py|txt))\n", text):
            Path(name[1]).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(compile(text, str(page), "exec"), namespace)
            count += 1
        for arguments in commands(text) if language == "sh" else ():
            result = run_here(*arguments)
            assert result.returncode == 0, (arguments, result.stderr)
            count += 1
    return count
