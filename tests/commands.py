"""Runs the `fourfold` command, in this process or in a real one."""

import contextlib
import io
import subprocess
import sys
from unittest import mock

from fourfold_lab.cli import main

COMMAND = [sys.executable, "-m", "fourfold_lab"]


def run_here(*arguments):
    stdout, stderr, code = io.StringIO(), io.StringIO(), 0
    argv = ["fourfold", *map(str, arguments)]
    with mock.patch.object(sys, "argv", argv), contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
        try:
            main()
        except SystemExit as stop:
            code = stop.code
    return subprocess.CompletedProcess(argv, code, stdout.getvalue(), stderr.getvalue())


def run_process(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600, **options)


def assert_refused(result, *words):
    """A user's mistake exits 2 with a line or two that name the cause, and prints no result."""
    assert result.returncode == 2, result.stderr
    assert result.stdout == ""
    assert "Traceback" not in result.stderr
    assert len([line for line in result.stderr.splitlines() if not line.startswith("train ")]) <= 4, result.stderr
    for word in words:
        assert word in result.stderr
