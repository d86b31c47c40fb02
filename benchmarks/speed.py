"""Measure the environments beside their peers on one core, and print the tables of docs/results.md as Markdown.

`make bench` installs the peers and runs this. Name some tables to measure only those.
"""

import argparse
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from importlib.metadata import version
from pathlib import Path

from timing import ALL_CORES, Work, on_all_cores, pin, publish, rates, rounded, table

pin(ALL_CORES[:1])  # Before any library starts its threads.

import driving  # noqa: E402
import gymnasium  # noqa: E402
import numpy as np  # noqa: E402
import peers  # noqa: E402

import fourfold  # noqa: E402
from fourfold.core.agent import BASELINES  # noqa: E402
from fourfold.core.registry import GAMES  # noqa: E402

IDS = {name: f"fourfold/{game.gymnasium_name}-v{game.version}" for name, game in GAMES.items()}
TITLES = [game.title for game in GAMES.values()]
FIRST_STEPS = {
    "AEC": "env = fourfold.env('{name}'); env.reset(); env.step(env.last()[0]['action_mask'].argmax())",
    "Batch": "batch = fourfold.batch('{name}', 1024); batch.step(batch.reset().action_mask.argmax(1))",
    "Gymnasium, against `greedy`": (
        "env = gymnasium.make('fourfold/{id}-v0', seat=1); env.step(env.reset()[1]['action_mask'].argmax())"
    ),
}


def machine() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    packages = ("numba", "numpy", "gymnasium", "pettingzoo", "pgx", "jax", "open_spiel", "stable-baselines3")
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    processor = model[1] if model else platform.processor()
    return f"{processor}, {os.cpu_count()} cores; Python {platform.python_version()}.\nPackages: {versions}."


def beside_peers() -> str:
    def rows(path: str, ours: dict[str, Work], theirs: dict[str, Work]) -> list[list[str]]:
        rate = rates(ours | theirs, rounds=40)
        return [
            [path, peer, rounded(rate[peer]), *(f"{rounded(rate[n])} ({rate[n] / rate[peer]:.1f}×)" for n in ours)]
            for peer in theirs
        ]

    aec = {name: driving.aec_play(fourfold.env(name), 4000) for name in GAMES}
    batches = {name: driving.batch_play(name, 1024, 60) for name in GAMES}
    loop_peers = {"PettingZoo": peers.pettingzoo_play(200), "OpenSpiel": peers.open_spiel_play(4000)}
    return table(
        ["Steps a second", "Peer", "Its Connect Four", *TITLES],
        rows("AEC loop", aec, loop_peers)
        + rows("`batch.step`, 1,024 games", batches, {"pgx": peers.pgx_play(1024, 60)}),
    )


def single_env() -> str:
    rows, peer = [], driving.gymnasium_play(gymnasium.make("CartPole-v1"), 3000)
    for observation in ("flat", "lookahead", "planes"):
        envs = {name: gymnasium.make(IDS[name], opponent="greedy", observation=observation) for name in GAMES}
        rate = rates({name: driving.gymnasium_play(env, 3000) for name, env in envs.items()} | {"peer": peer}, 20)
        ours = (f"{rounded(rate[name])} ({rate[name] / rate['peer']:.1f}×)" for name in GAMES)
        rows.append([f'`observation="{observation}"`', rounded(rate["peer"]), *ours])
    return table(["Steps a second", "CartPole", *TITLES], rows)


def network_works(name: str) -> dict[str, Work]:
    """Play some steps against `pretrained`, and have it choose the same actions in a batch. Both count its actions."""
    agent, seen = fourfold.agent("pretrained", name), []

    class Recorder:
        def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
            seen.append((observations, masks))
            return agent.act(observations, masks)

    driving.gymnasium_play(gymnasium.make(IDS[name], opponent=Recorder()), 1000)
    observations, masks = map(np.concatenate, zip(*seen, strict=True))
    single = driving.gymnasium_play(gymnasium.make(IDS[name], opponent="pretrained", random_openings=False), 1000)
    batch = partial(agent.act, observations, masks)
    return {"batch": driving.repeated(batch, 1, len(masks)), "single": driving.repeated(single, 1, len(masks))}


def network_opponents() -> str:
    rows = []
    for name, game in GAMES.items():
        batch, single = (1e6 / rate for rate in rates(network_works(name), rounds=15).values())
        rows.append([game.title, rounded(batch), rounded(single), f"{single / batch:.1f}×"])
    return table(["Microseconds an action of `pretrained`", "In a batch", "`gymnasium.make`", "Ratio"], rows)


def copies() -> str:
    works = {"peer": peers.open_spiel_clone(20_000)}
    for name in GAMES:
        env, batch = fourfold.env(name), fourfold.batch(name, 1024, seed=0, threads=1)
        env.reset(seed=0)
        step, rng = batch.reset(), np.random.default_rng(0)
        for _ in range(100):  # By now the games are at every stage.
            step = batch.step(driving.random_legal(step.action_mask, rng))
        works[f"`env.clone` {name}"] = driving.repeated(env.clone, 2000)
        works[f"`batch.get_states` {name}"] = driving.repeated(batch.get_states, 100, 1024)
        works[f"`batch.set_states` {name}"] = driving.repeated(partial(batch.set_states, batch.get_states()), 20, 1024)
    cost = {name: 1e9 / rate for name, rate in rates(works, rounds=15).items()}
    rows = []
    for call in ("`env.clone`", "`batch.get_states`", "`batch.set_states`"):
        ours = (cost[f"{call} {name}"] for name in GAMES)
        rows.append([call, rounded(cost["peer"]), *(f"{rounded(each)} ({each / cost['peer']:.2f}×)" for each in ours)])
    return table(["Nanoseconds a game", "OpenSpiel's `clone`", *TITLES], rows)


def vec_envs() -> str:
    from stable_baselines3.common.vec_env import DummyVecEnv

    from fourfold_lab.adapters.sb3_vec_env import VersusVecEnv

    rows = []
    for name, game in GAMES.items():
        makers = [lambda name=name: gymnasium.make(IDS[name])] * 256
        dummy = driving.vec_env_play(DummyVecEnv(makers), 5)
        rate = rates({"dummy": dummy, "native": driving.vec_env_play(VersusVecEnv(name, 256, seed=0), 50)})
        rows.append([game.title, *map(rounded, rate.values()), f"{rate['native'] / rate['dummy']:.0f}×"])
    return table(["Learner's steps a second", "`DummyVecEnv`", "`VersusVecEnv`", "Ratio"], rows)


def baselines() -> str:
    rows = []
    for agent in BASELINES:
        works = {name: driving.match_play(name, agent, 2000) for name in GAMES}
        rate = rates(works, rounds=1 if agent == "careful" else 5)
        rows.append([f"`{agent}`", *(f"{rounded(each)} ({2000 / each:.2f} s)" for each in rate.values())])
    return table(["Games a second (time for 2,000)", *TITLES], rows)


def memory_writes(size: int, repeats: int) -> Work:
    """Fill as many bytes as one step returns, in memory that is already mapped."""
    memory = np.empty(size, np.int8)

    def work() -> int:
        for _ in range(repeats):
            memory.fill(1)
        return repeats

    return work


def batch_sizes() -> str:
    rows = []
    for name, game in GAMES.items():
        for size in (1, 10, 100, 1000, 10_000, 100_000):
            steps = min(2000, max(40, 200_000 // size))
            work = driving.batch_play(name, size, steps)
            tracemalloc.start()
            batch = fourfold.batch(name, size, seed=0, threads=1)
            first = batch.reset()
            written = sum(array.nbytes for array in batch.step(first.action_mask.argmax(1)))
            memory = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            rate = rates({"steps": work, "fills": memory_writes(written, steps)}, rounds=3)
            share = rate["steps"] / size / rate["fills"]
            rows.append([game.title, f"{size:,}", rounded(rate["steps"]), rounded(memory / 1e6), f"{share:.0%}"])
    return table(["Game", "Batch size", "Steps a second", "Memory, MB", "Share of the write limit"], rows)


def all_cores() -> str:
    if len(ALL_CORES) < 2:
        return "This run had one core, so threads were not measured."
    rows = []
    with on_all_cores():
        for name, game in GAMES.items():
            works = {str(n): driving.batch_play(name, 65_536, 40, threads=n) for n in (1, len(ALL_CORES))}
            one, every = rates(works, rounds=5, clock=time.perf_counter).values()
            rows.append([game.title, rounded(one), rounded(every), f"{every / one:.1f}×"])
    return table(["Steps a second, 65,536 games", "1 thread", f"{len(ALL_CORES)} threads", "Ratio"], rows)


def process_seconds(code: str, cache: str) -> float:
    # Python's own bytecode is cached, as in any installed package.
    variables = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}
    before = os.times()
    subprocess.run([sys.executable, "-c", code], env=variables, check=True, stdout=subprocess.DEVNULL)
    return sum(os.times()[2:4]) - sum(before[2:4])


def start_up() -> str:
    rows = []
    for interface, template in FIRST_STEPS.items():
        rows.append([interface])
        for name, game in GAMES.items():
            code = "import fourfold, gymnasium; " + template.format(name=name, id=game.gymnasium_name)
            with tempfile.TemporaryDirectory() as cache:
                cold, *warm = (process_seconds(code, cache) for _ in range(4))
            rows[-1] += [f"{cold:.1f}", f"{statistics.median(warm):.2f}"]
    return table(["Seconds to the first step", *(f"{title}, {t}" for title in TITLES for t in ("cold", "warm"))], rows)


def main() -> None:
    makers = (machine, beside_peers, single_env, network_opponents, copies, vec_envs, baselines, batch_sizes)
    tables = {each.__name__: each for each in (*makers, all_cores, start_up)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(tables))
    parser.add_argument("--update", type=Path, metavar="PAGE", help="also replace the tables in this page")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(tables):
        parser.error(f"unknown table {min(unknown)!r}; known: {', '.join(tables)}")
    for name in arguments.tables or tables:
        publish(name, tables[name](), arguments.update)


if __name__ == "__main__":
    main()
