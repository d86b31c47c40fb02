"""What the folders of compared runs say: their settings, and the scores that they logged."""

import itertools
from pathlib import Path

import numpy as np

from fourfold.core.errors import warn
from fourfold_lab.charts import Point
from fourfold_lab.evaluation.statistics import Z_95, padded_moments, t_95
from fourfold_lab.models import run_layout as layout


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
        for group, own in values.items():
            if len(own) > 1:
                warn(f"Runs in {group} differ in {name} too.")
    return differing


def mean_curve(folders: list[Path], opponent: str) -> list[Point]:
    """Return the mean of the runs' logged scores, with a band over seeds, where the shortest run measured.

    Runs measure at different steps, so each other one is read off the line between its own measurements.
    """
    logs = {folder: layout.logged_scores(folder, opponent) for folder in folders}
    curves = [np.array(log).T for log in logs.values() if len(log) > 1]
    if not curves:
        return []
    first_to_end = min(curves, key=lambda curve: curve[0, -1])
    steps = first_to_end[0]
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
