"""Time the Quarto solver beside the recorded figures of a C++ solver: `python benchmarks/solver.py`.

Each position gets a new solver, with an empty table and no book. Seconds are CPU time, the least of a few runs.
The C++ figures come from another machine, which the data file names, and its nodes are not quite the same unit.
"""

import argparse
import csv
import statistics
import time
from collections import defaultdict
from pathlib import Path

import fourfold
from fourfold.arrays import State
from fourfold.games.quarto.solver.solver import Solver, placed

RECORDED = Path(__file__).parent / "data" / "quarto-solver-times.tsv"


def measure(state: State, expected: int) -> tuple[float, int]:
    start = time.process_time()
    solver = Solver()
    value = solver.value(state)
    seconds = time.process_time() - start
    if value != expected:
        raise SystemExit(f"{fourfold.game('quarto').position(state)} is {expected}, but the solver says {value}")
    return seconds, solver.nodes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="runs of each position")
    runs = max(1, parser.parse_args().runs)
    lines = [line for line in RECORDED.read_text(encoding="utf-8").splitlines() if not line.startswith("#")]
    by_placed = defaultdict(list)
    for count, row in enumerate(csv.DictReader(lines, delimiter="\t")):
        state, value = fourfold.game("quarto").load(row["position"])[0], int(row["value"])
        if count == 0:
            measure(state, value)  # Loads the compiled code.
        seconds, nodes = min(measure(state, value) for _ in range(runs))
        their_seconds = float(row["seconds"])
        by_placed[placed(state)].append((seconds, their_seconds, their_seconds / seconds, nodes, int(row["nodes"])))
    print("Medians of each column\n")
    print("| Placed | Positions | ms | C++ ms | Times faster | Nodes | C++ nodes |")
    print("| ---: | ---: | ---: | ---: | ---: | ---: | ---: |")
    for count, results in sorted(by_placed.items()):
        ours, theirs, ratio, nodes, their_nodes = (statistics.median(column) for column in zip(*results, strict=True))
        times = f"{ours * 1000:.2f} | {theirs * 1000:.2f} | {ratio:.1f}"
        print(f"| {count} | {len(results)} | {times} | {nodes:,.0f} | {their_nodes:,.0f} |")


if __name__ == "__main__":
    main()
