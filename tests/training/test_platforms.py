"""What Windows and macOS do differently. Elsewhere, each difference is imitated as far as it can be."""

import _thread
import contextlib
import io
import json
import os
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from commands import assert_refused, run_here
from fourfold import FourfoldError
from fourfold_lab import cli, files, train
from fourfold_lab.models import run_layout as layout
from fourfold_lab.models.checkpoints import read_checkpoint
from fourfold_lab.parallel.workers import Workers

SMALL = {"width": 16, "n_envs": 16, "batch_size": 64, "evaluations": 2, "eval_games": 8, "eval_against": "random"}


@pytest.fixture
def hold(monkeypatch):
    """Return a function that opens a file, which then cannot be replaced until it is closed."""
    readers, replace = [], Path.replace

    def replace_as_on_windows(path, target):
        if any(not reader.closed and Path(reader.name).resolve() == target for reader in readers):
            error = PermissionError(13, "Access is denied")
            error.winerror = 5
            raise error
        return replace(path, target)

    if sys.platform != "win32":
        monkeypatch.setattr(Path, "replace", replace_as_on_windows)
    with contextlib.ExitStack() as stack:
        yield lambda path: readers.append(stack.enter_context(path.open("rb"))) or readers[-1]


def test_a_write_waits_briefly_for_a_reader(tmp_path, hold, monkeypatch):
    (path := tmp_path / "file").write_text("old")
    reader = hold(path)
    with pytest.raises(FourfoldError, match="another program has it open"):
        files.write_whole(path, "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    monkeypatch.setattr(time, "sleep", lambda _: reader.close())
    files.write_whole(path, "new")
    assert path.read_text() == "new"


@pytest.mark.parametrize("to_the_end", [False, True])
def test_a_run_whose_files_are_held_open_loses_nothing(tmp_path, hold, monkeypatch, caplog, to_the_end):
    out, names, readers = tmp_path / "run", [layout.STATE, layout.LAST, layout.BEST, layout.RUN, layout.METRICS], []
    monkeypatch.setattr(time, "sleep", lambda _: None)

    def progress(run):
        readers.extend(hold(out / name) for name in names[len(readers) :])
        if len(run.history) > 1:  # The best checkpoint is then one that could not be written at its own save.
            run.history[1]["mean_score"] = 2
        else:
            run.history[0]["mean_score"] = -1
        for reader in readers if run.progress >= 1 and not to_the_end else ():
            reader.close()

    run = train("quarto", out, steps=2000, progress=progress, **SMALL)
    assert len(run.history) == 3
    for name in names:
        assert caplog.text.count(f"{name}: another program has it open") == 1
    if to_the_end:
        for reader in readers:
            reader.close()
        assert train("quarto", out, resume=True).history == run.history
    steps = [read_checkpoint(out / name).training["steps"] for name in names[:3]]
    assert steps == [run.steps, run.steps, run.history[1]["steps"]]
    assert json.loads((out / layout.RUN).read_bytes())["steps"] == run.steps
    assert len((out / layout.METRICS).read_bytes().splitlines()) == 4
    assert {path.name for path in out.glob("*.safetensors")} == set(names[:3])


def test_a_pattern_reaches_the_command_as_it_was_typed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a-1").mkdir()
    # Typer expands patterns only where it sees this name. With the real `os.name` changed, pathlib would fail.
    for parser in ("typer.core", "click.core"):  # An older Typer leaves the arguments to Click.
        if parser in sys.modules:
            monkeypatch.setattr(f"{parser}.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    assert_refused(run_here("eval", "random", "--game", "a-*"), "a-*")


@pytest.mark.parametrize(
    ("platform", "variable", "written"), [("win32", "", "✓".encode()), ("win32", "cp1252", b"?"), ("linux", "", b"?")]
)
def test_a_pipe_on_windows_gets_utf_8_unless_the_user_chose(monkeypatch, platform, variable, written):
    pipes = [io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True) for _ in range(2)]
    with monkeypatch.context() as patch:
        patch.setitem(os.environ, "PYTHONIOENCODING", variable)
        patch.setattr(cli, "make_app", lambda: lambda **_: [pipe.write("✓") for pipe in pipes])
        for name, value in {"platform": platform, "stdout": pipes[0], "stderr": pipes[1]}.items():
            patch.setattr(sys, name, value)
        cli.main()
    assert [pipe.buffer.getvalue() for pipe in pipes] == [written] * 2


def test_ctrl_c_does_not_wait_for_a_running_job():
    """Like Ctrl-C on Windows, `interrupt_main` sets a flag and wakes no wait."""
    with Workers(2) as workers:
        list(workers.map(time.sleep, [0]))
        started = time.monotonic()
        threading.Timer(0.5, _thread.interrupt_main).start()
        with pytest.raises(KeyboardInterrupt):
            list(workers.map(time.sleep, [60]))
    assert time.monotonic() - started < 30
