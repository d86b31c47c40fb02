"""Train with default settings on three seeds, and print the strength table of docs/training.md. Also draws its curves.

Runs that are already in the folder are resumed or reused. Name some runs to train only those.
"""

import argparse
import csv
from pathlib import Path

from matplotlib.figure import Figure
from timing import table

from fourfold_lab import evaluate, train
from fourfold_lab.models.run_layout import kept_checkpoint

SEEDS, EVALUATION_SEED, GAMES = (1, 2, 3), 2026, 2000
TABLES = {
    "quarto": ("Quarto", "quarto", {}),
    "uno2": ("UNO Quatro, 2", "uno-quatro", {}),
    "uno3": ("UNO Quatro, 3", "uno-quatro", {"players": 3, "minutes": 1}),
    "uno4": ("UNO Quatro, 4", "uno-quatro", {"players": 4, "minutes": 1}),
}
TRAINERS = {"mlp": {"network": "mlp"}, "ppo": {}, "alphazero": {"algo": "alphazero"}}
COMPARED = ("quarto", "uno2")
RUNS = [
    *(
        (game, trainer, seed)
        for game in COMPARED
        for trainer in TRAINERS
        for seed in SEEDS[: 1 if trainer == "mlp" else 3]
    ),
    *((game, "ppo", 1) for game in ("uno3", "uno4")),
]


def name_of(run):
    return "{}-{}-{}".format(*run)


def trained(folder, run):
    (_, game, options), out = TABLES[run[0]], folder / name_of(run)
    return train(game, out, resume=out.exists(), seed=run[2], **options, **TRAINERS[run[1]])


def scores(agent):
    return [f"{result.score:.3f}" for result in evaluate(agent, games=GAMES, seed=EVALUATION_SEED).results]


def rows(folder):
    for run in RUNS:
        title, result = TABLES[run[0]][0], trained(folder, run)
        if run[1] == "ppo":
            yield [title, "untrained", str(run[2]), "0", *scores(kept_checkpoint(result.path, 0))]
        yield [title, run[1], str(run[2]), f"{result.steps / 1e6:.2f}M", *scores(result.path)]


def draw(folder, path):
    figure = Figure((9, 3.4), dpi=100, layout="constrained")
    for axes, game in zip(figure.subplots(1, 2, sharey=True), COMPARED, strict=True):
        for run in (run for run in RUNS if run[0] == game):
            history = list(csv.DictReader((folder / name_of(run) / "metrics.csv").read_text().splitlines()))
            curve = ([float(row[column]) for row in history] for column in ("seconds", "score_careful"))
            axes.plot(*curve, color=f"C{list(TRAINERS).index(run[1])}", label=run[1] if run[2] == 1 else None)
        axes.set(title=TABLES[game][0], xlabel="seconds")
        axes.grid(alpha=0.25)
    figure.axes[0].set_ylabel("score against careful")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("only", nargs="*", metavar="RUN", help=", ".join(map(name_of, RUNS)))
    arguments = parser.parse_args()
    for name in arguments.only:
        trained(arguments.folder, {name_of(run): run for run in RUNS}[name])
    if not arguments.only:
        header = ["Game", "Trainer", "Seed", "Steps", "`random`", "`greedy`", "`careful`"]
        print(table(header, list(rows(arguments.folder))))
        draw(arguments.folder, arguments.folder / "trainers.png")
