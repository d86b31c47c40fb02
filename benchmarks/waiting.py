"""Time the commands that users wait for, beside the same commands of version 0.2.0, and print the table as Markdown.

It takes that version from the git history. Run this on a quiet machine: it goes by the wall clock.
"""

import argparse
import io
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from timing import publish, rounded, table

ROOT = Path(__file__).parents[1]
RELEASE = "08e7b9f"
GAMES = {"quarto": "Quarto", "uno-quatro": "UNO Quatro"}
#: Prints the CPU microseconds of an action of `careful`, in the positions of `greedy`'s games.
CAREFUL = """
import sys, time
import fourfold

greedy, careful = (fourfold.agent(name, sys.argv[1], seed=0) for name in ("greedy", "careful"))
batch = fourfold.batch(sys.argv[1], 200, seed=0)
steps = [batch.reset()]
for _ in range(60):
    steps.append(batch.step(greedy.act(steps[-1].observation, steps[-1].action_mask)))
careful.act(steps[0].observation, steps[0].action_mask)
start = time.process_time()
actions = sum(len(careful.act(step.observation, step.action_mask)) for step in steps)
print((time.process_time() - start) / actions * 1e6)
"""


@dataclass(frozen=True)
class Version:
    source: Path
    #: Holds its compiled code and its runs.
    folder: Path

    def run(self, *arguments: str, **variables: str) -> str:
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join([str(self.source / "envs"), str(self.source / "training")]),
            "NUMBA_CACHE_DIR": str(self.folder / "cache"),
            "PYTHONDONTWRITEBYTECODE": "",  # Python's own bytecode is cached, as in any installed package.
        }
        command = [sys.executable, *arguments]
        done = subprocess.run(command, cwd=self.folder, env=environment | variables, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        return done.stdout

    def seconds(self, *arguments: str, **variables: str) -> float:
        start = time.perf_counter()
        self.run("-m", "fourfold_lab", *arguments, **variables)
        return time.perf_counter() - start


def warm_eval(version: Version, game: str) -> float:
    return version.seconds("eval", "pretrained", "--game", game)


def cold_eval(version: Version, game: str) -> float:
    with tempfile.TemporaryDirectory() as cache:
        return version.seconds("eval", "pretrained", "--game", game, NUMBA_CACHE_DIR=cache)


def training(version: Version, game: str, steps: int) -> float:
    return version.seconds("train", game, "--steps", str(steps))


def careful(version: Version, game: str) -> float:
    return float(version.run("-c", CAREFUL, game, OMP_NUM_THREADS="1"))


#: Each row's measure, and how often it is taken.
ROWS: dict[str, tuple[Callable[[Version, str], float], int]] = {
    "`fourfold eval pretrained`, seconds": (warm_eval, 3),
    "The same with an empty compile cache": (cold_eval, 3),
    "`fourfold train --steps 200000`, seconds": (partial(training, steps=200_000), 1),
    "`fourfold train --steps 1000000`, seconds": (partial(training, steps=1_000_000), 1),
    "An action of `careful` on one core, microseconds": (careful, 3),
}


def cell(measure: Callable[[Version, str], float], rounds: int, versions: list[Version], game: str) -> str:
    """The two versions take turns, and the median of each counts."""
    turns = [[measure(version, game) for version in versions] for _ in range(rounds)]
    before, now = map(statistics.median, zip(*turns, strict=True))
    return f"{rounded(now)} ({now / before:.2f} of {rounded(before)})"


def waiting(folder: Path) -> str:
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder / "source", filter="data")
    versions = [Version(folder / "source", folder / "before"), Version(ROOT, folder / "now")]
    for version in versions:
        version.folder.mkdir()
        for game in GAMES:  # This fills the cache.
            version.seconds("eval", "pretrained", "--game", game, "--games", "2")
            version.seconds("train", game, "--steps", "8192", "--evaluations", "1")
    rows = [[title, *(cell(*row, versions, game) for game in GAMES)] for title, row in ROWS.items()]
    return table(["Time (as a share of 0.2.0's)", *GAMES.values()], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--update", type=Path, metavar="PAGE", help="also replace the table in this page")
    page = parser.parse_args().update
    with tempfile.TemporaryDirectory() as scratch:
        publish("waiting", waiting(Path(scratch)), page)
