"""Learning curves as pictures and as TensorBoard events."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from fourfold_lab.evaluation.labels import short_labels
from fourfold_lab.plots import save_plot


def draw_curves(
    path: Path,
    title: str,
    steps: Sequence[float],
    scores: Mapping[str, Sequence[float]],
    even: float,
    intervals: Mapping[str, Sequence[tuple[float, float]]] | None = None,
) -> None:
    """Plot the score against each opponent over the steps of training."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    with matplotlib.rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure((7, 4), dpi=110, layout="constrained")
        axes = figure.subplots()
        axes.axhline(even, color="0.6", linestyle="--", linewidth=1)
        for label, (opponent, values) in zip(short_labels(scores), scores.items(), strict=True):
            reached = steps[: len(values)]  # An evaluation may have stopped before the last opponent.
            (line,) = axes.plot(reached, values, marker="o", markersize=4, label=f"against {label}")
            if intervals:
                lows, highs = zip(*intervals[opponent], strict=True)
                axes.fill_between(reached, lows, highs, color=line.get_color(), alpha=0.2, linewidth=0)
        axes.set(title=title, xlabel="steps", ylabel="score", ylim=(-0.02, 1.02))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.25)
        axes.legend(loc="best", frameon=False)
        save_plot(figure, path)
