"""Measures how evaluation and self-play scale over the cores, and the traffic of one worker. Prints Markdown.

Ray is measured too where it is installed. Run this on a quiet machine: it goes by the wall clock.
"""

import importlib.util
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch
from timing import rounded, table

import fourfold
from fourfold.agents.specs import parse_agent
from fourfold.core.threads import available_cores, threads_at_most
from fourfold_lab.evaluation.contestants import Contestant
from fourfold_lab.evaluation.match_jobs import JOB_ROUNDS, Pairing, match_jobs
from fourfold_lab.evaluation.matches import play_job
from fourfold_lab.models.loading import stored_checkpoint
from fourfold_lab.parallel.workers import Workers
from fourfold_lab.trainers.alphazero.self_play import JOB_GAMES, Job, play_games
from fourfold_lab.trainers.config import TRAINERS, complete_settings

#: Does this many jobs on the workers, and returns how many games that was.
Workload = Callable[[Workers, int], int]
SECONDS = 2.5
MATCHES = [
    ("uno-quatro", "careful", "greedy"),
    ("quarto", "mcts@100", "greedy"),
    ("uno-quatro", "pretrained-v0", "greedy"),
]


class Measured(NamedTuple):
    games_per_second: float
    bytes_per_job: float
    bytes_per_worker_second: float
    bytes_once: int


def match(game_name: str, agent: str, opponent: str) -> Workload:
    game = fourfold.game(game_name)
    first, second = (Contestant(parse_agent(name), game, Path.cwd()) for name in (agent, opponent))

    def play(workers: Workers, jobs: int) -> int:
        pairing = Pairing(agent=first, opponent=second, rounds=jobs * JOB_ROUNDS, seed=0)
        games = workers.stream(play_job, match_jobs([pairing], game, None, JOB_ROUNDS, is_recorded=False))
        return sum(len(finished.outcomes) for finished in games)

    return play


def self_play(game_name: str) -> Workload:
    game = fourfold.game(game_name)
    checkpoint = stored_checkpoint("pretrained-v0", game, trust_code=False)
    settings = complete_settings(game, TRAINERS["alphazero"], {})

    def play(workers: Workers, jobs: int) -> int:
        parts = workers.map(play_games, (Job(checkpoint, settings, JOB_GAMES, seed) for seed in range(jobs)))
        return JOB_GAMES * len(list(parts))

    return play


def timed(workload: Workload, workers: Workers, jobs: int) -> tuple[int, float]:
    start = time.perf_counter()
    return workload(workers, jobs), time.perf_counter() - start


def measure(workload: Workload, workers: Workers) -> Measured:
    """Warm every worker up, then time about `SECONDS` of work."""
    traffic = workers.traffic
    shared_before = traffic.shared
    workload(workers, workers.count)
    rounds = max(2, round(SECONDS / timed(workload, workers, workers.count)[1]))
    before = traffic.sent + traffic.received
    games, seconds = timed(workload, workers, rounds * workers.count)
    moved = (traffic.sent + traffic.received - before) / workers.count
    return Measured(games / seconds, moved / rounds, moved / seconds, traffic.shared - shared_before)


def main() -> None:
    cores = max(2, available_cores())
    torch.set_num_threads(1)  # As in training, and in every worker.
    workloads = {"{}, `{}` against `{}`".format(*each): match(*each) for each in MATCHES}
    workloads["quarto, self-play of `pretrained-v0`"] = self_play("quarto")
    setups = {"1 worker": Workers(), f"{cores} workers": Workers(cores)}
    if importlib.util.find_spec("ray"):
        setups[f"Ray, {cores} workers"] = Workers(cores, "local")

    columns, starts = [], []
    for name, workers in setups.items():
        start = time.perf_counter()
        with workers, threads_at_most(1):  # As in every worker.
            next(iter(workloads.values()))(workers, workers.count)
            if workers.count > 1:
                starts.append(f"{name}: {time.perf_counter() - start:.1f} s")
            columns.append([measure(workload, workers) for workload in workloads.values()])

    speeds, traffic = [], []
    for name, alone, *spread in zip(workloads, *columns, strict=True):
        base = alone.games_per_second
        cells = [f"{rounded(each.games_per_second)} ({each.games_per_second / base:.2f}×)" for each in spread]
        speeds.append([name, rounded(base), *cells])
        traffic.append([name, *(f"{size / 1000:,.1f} kB" for size in spread[0][1:])])
    print(table(["Games a second", *setups], speeds), end="\n\n")
    print(table(["Traffic of one worker", "a job", "a second", "once"], traffic), end="\n\n")
    print(f"Time to the first results. {'; '.join(starts)}.")


if __name__ == "__main__":
    main()
