"""A comparison as sections, with what its run folders add: their settings and their learning curves."""

from __future__ import annotations

import csv
import json
import re
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from fourfold.agents.names import split_budget
from fourfold.arrays import Array
from fourfold_lab.evaluation.comparisons import Comparison, Difference, Group
from fourfold_lab.evaluation.reports import Estimate, Plot, Section, Table
from fourfold_lab.evaluation.seed_intervals import t_95
from fourfold_lab.evaluation.summaries import labelled, masked_sections, method_note
from fourfold_lab.models import run_layout as layout
from fourfold_lab.printing import decimal

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
_LEFT, _RIGHT, _TOP, _BOTTOM = 50, 520, 10, 300


def comparison_sections(comparison: Comparison) -> list[Section]:
    game, groups = comparison.game, comparison.groups
    labels, full_names = labelled([*(group.name for group in groups), comparison.opponent])
    rows = [
        (
            labels[group.name],
            str(len(group.runs)),
            decimal(group.score),
            "–".join(map(decimal, group.interval)) if group.interval else "none",
            " ".join(decimal(result.score) for result in group.results),
        )
        for group in groups
    ]
    note = f"{groups[0].results[0].games:,} games a run. {method_note(game, comparison.seed, comparison.positions)}"
    note += " Intervals cover both training seeds and games."
    if not all(group.interval for group in groups):
        note += " One run gives no interval over seeds: train more, and name them in one quoted pattern."
    estimates = [Estimate(labels[group.name], group.score, group.interval or (group.score,) * 2) for group in groups]
    table = Table(("group", "runs", "score", "95% interval", "each run"), rows)
    heading = f"Against {labels[comparison.opponent]} in {game}"
    differences = [_difference_row(difference, labels) for difference in comparison.differences]
    sections = [
        Section(heading, table, note, Plot(estimates, 0, 1, mark=1 / game.players)),
        Section("Differences", Table(("a", "b", "a − b", "95% interval", "verdict"), differences)),
        *_settings_sections(groups, labels),
        *_curve_sections(comparison, labels),
        *masked_sections((labels[group.name], result.masked_choices) for group in groups for result in group.results),
        *full_names,
    ]
    return [section for section in sections if section.table is None or section.table.rows]


def _difference_row(gap: Difference, labels: dict[str, str]) -> tuple[str, ...]:
    a, b = labels[gap.a], labels[gap.b]
    verdicts = {
        None: "unknown: one run gives no interval over seeds",
        True: "within noise",
        False: f"{a if gap.difference > 0 else b} is better",
    }
    interval = " to ".join(decimal(end, sign="+") for end in gap.interval) if gap.interval else "none"
    return a, b, decimal(gap.difference, sign="+"), interval, verdicts[gap.within_noise]


def _folder(run: str) -> Path:
    path = Path(split_budget(run)[0])
    return path.parent if path.name in (layout.BEST, layout.LAST) else path


def _settings(run: str) -> dict[str, Any] | None:
    try:
        about = json.loads((_folder(run) / layout.RUN).read_bytes())
        return {**about["options"], **about["settings"]}
    except (OSError, ValueError, KeyError, TypeError):  # Any agent can be compared, not just a run folder.
        return None


def _settings_sections(groups: tuple[Group, ...], labels: dict[str, str]) -> list[Section]:
    known = {group.name: own for group in groups if (own := list(filter(None, map(_settings, group.runs))))}
    rows, notes = [], []
    for name in dict.fromkeys(name for runs in known.values() for settings in runs for name in settings):
        values = {
            group: dict.fromkeys(str(settings.get(name, "-")) for settings in runs) for group, runs in known.items()
        }
        if name == "seed":
            notes += [
                f"Runs in {labels[group]} share a seed, so its interval may be too narrow."
                for group in known
                if len(values[group]) < len(known[group])
            ]
        elif len({value for own in values.values() for value in own}) > 1:
            rows.append((name, *(" | ".join(own) for own in values.values())))
            notes += [f"Runs in {labels[group]} differ in {name} too." for group, own in values.items() if len(own) > 1]
    table = Table(("setting", *(labels[group] for group in known)), rows) if rows else None
    return [Section("Settings that differ", table, " ".join(notes))] if rows or notes else []


def _curve(run: str, opponent: str) -> Array | None:
    """Return `[2, rows]`: the steps, and the run's own scores against the opponent."""
    # The column of the run's own version of `pretrained` has no version in its name.
    is_logged = opponent in str((_settings(run) or {}).get("eval_against"))
    plain = re.sub(r"^pretrained-v[0-9]+", "pretrained", opponent) if is_logged else opponent
    try:
        with (_folder(run) / layout.METRICS).open(encoding="utf-8-sig", newline="") as file:
            rows = [
                (float(row["steps"]), float(row.get(f"score_{opponent}") or row[f"score_{plain}"]))
                for row in csv.DictReader(file)
            ]
    except (OSError, ValueError, KeyError, TypeError, csv.Error):
        return None
    return np.array(rows).T if len(rows) > 1 else None


def _curve_sections(comparison: Comparison, labels: dict[str, str]) -> list[Section]:
    bands = {}
    for group in comparison.groups:
        if curves := [curve for run in group.runs if (curve := _curve(run, comparison.opponent)) is not None]:
            steps = np.linspace(0, min(curve[0, -1] for curve in curves), 61)
            scores = np.array([np.interp(steps, *curve) for curve in curves])
            margin = t_95(len(curves) - 1) * scores.std(axis=0, ddof=1) / len(curves) ** 0.5 if curves[1:] else 0
            bands[labels[group.name]] = steps, scores.mean(axis=0), margin
    note = (
        f"With --report: each group's mean of the scores against {labels[comparison.opponent]} that its runs logged, "
        "with a 95% band over seeds."
    )
    return [Section("Learning curves", note=note, figure=_figure(bands))] if bands else []


def _figure(bands: dict[str, tuple[Array, Array, Any]]) -> str:
    last = max(steps[-1] for steps, _, _ in bands.values()) or 1

    def points(steps: Array, scores: Array) -> str:
        xs, ys = _LEFT + steps / last * (_RIGHT - _LEFT), _BOTTOM - scores.clip(0, 1) * (_BOTTOM - _TOP)
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))

    parts = [f'<text x="{(_LEFT + _RIGHT) / 2}" y="{_BOTTOM + 36}" text-anchor="middle">steps</text>']
    for share in np.linspace(0, 1, 5):
        x, y = _LEFT + share * (_RIGHT - _LEFT), _BOTTOM - share * (_BOTTOM - _TOP)
        parts.append(f'<path d="M{_LEFT} {y}H{_RIGHT}M{x} {_TOP}V{_BOTTOM}" stroke="#dde2e8"/>')
        parts.append(f'<text x="{_LEFT - 8}" y="{y + 4}" text-anchor="end">{share:.2f}</text>')
        parts.append(f'<text x="{x}" y="{_BOTTOM + 18}" text-anchor="middle">{share * last:,.0f}</text>')
    for index, (name, (steps, mean, margin)) in enumerate(bands.items()):
        colour, outline = (
            _COLOURS[index % len(_COLOURS)],
            f"{points(steps, mean + margin)} {points(steps[::-1], (mean - margin)[::-1])}",
        )
        parts.append(f'<polygon points="{outline}" fill="{colour}" opacity=".18"/>')
        parts.append(f'<polyline points="{points(steps, mean)}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts.append(f'<text x="{_RIGHT + 14}" y="{_TOP + 12 + 20 * index}" fill="{colour}">{escape(name)}</text>')
    height = max(_BOTTOM + 44, _TOP + 20 * len(bands))
    return f'<svg role="img" aria-label="Learning curves" viewBox="0 0 760 {height}">{"".join(parts)}</svg>'
