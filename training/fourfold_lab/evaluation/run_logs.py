"""What the folders of compared runs say: their settings, and the scores that they logged."""

import itertools
from pathlib import Path

import numpy as np

from fourfold.core.errors import warn
from fourfold_lab.charts import Point
from fourfold_lab.evaluation.statistics import Z_95, padded_moments, t_95
from fourfold_lab.models import run_layout as layout

#: The steps and scores that each run has logged, by its folder.
Logs = dict[Path, list[tuple[float, float]]]


def differing_settings(folders: dict[str, list[Path]]) -> dict[str, dict[str, list[str]]]:
    """Return each group's values of the settings in which runs differ. Within a group, only the seed should."""
    known = {}
    for group, own in folders.items():
        # A run without `threads` trains just as one with a single thread does.
        known[group] = [{"threads": 1, **settings} for settings in map(layout.settings, own) if settings]
    names = dict.fromkeys(name for runs in known.values() for settings in runs for name in settings if name != "seed")
    differing = {}
    for name in names:
        values = {group: list(dict.fromkeys(str(run.get(name, "-")) for run in runs)) for group, runs in known.items()}
        if len(set(itertools.chain(*values.values()))) > 1:
            differing[name] = values
        for group, distinct in values.items():
            if len(distinct) > 1:
                warn(f"Runs in {group} differ in {name} too.")
    return differing


def read_logs(folders: list[Path], opponent: str) -> Logs:
    """Return the scores against an opponent of each run that has logged enough for a line."""
    return {folder: log for folder in folders if len(log := layout.logged_scores(folder, opponent)) > 1}


def logged_points(logs: Logs) -> list[Point]:
    return [Point(steps, score) for log in logs.values() for steps, score in log]


def mean_curve(logs: Logs) -> list[Point]:
    """Return the mean of the runs' logged scores, with a band over seeds, over the steps that all of them cover.

    Runs measure at different steps, so each is read off the line between its own measurements.
    """
    curves = [np.array(log).T for log in logs.values()]
    if not curves:
        return []
    first = max(curve[0, 0] for curve in curves)
    last = min(curve[0, -1] for curve in curves)
    steps = sorted({step for log in logs.values() for step, _ in log if first <= step <= last})
    scores = np.array([np.interp(steps, *curve) for curve in curves])
    means = scores.mean(axis=0)
    if len(curves) == 1:
        return list(map(Point, steps, means))
    by_seeds = t_95(len(curves) - 1) * np.sqrt(scores.var(axis=0, ddof=1) / len(curves))
    # Curves that cross have no spread there, but the band is never narrower than the games alone make it.
    games = sum(layout.settings(folder).get("eval_games", 1) for folder in logs)
    by_games = [Z_95 * padded_moments(games, mean * games, mean * games)[1] ** 0.5 for mean in means]
    margins = np.maximum(by_seeds, by_games)
    return [Point(x, y, (y - margin, y + margin)) for x, y, margin in zip(steps, means, margins, strict=True)]
