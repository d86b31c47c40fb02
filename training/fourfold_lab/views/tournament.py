"""Shows the result of `tournament`."""

import math
from collections.abc import Mapping

from fourfold_lab.evaluation.statistics import MEAN_ELO
from fourfold_lab.evaluation.tournaments import Tournament
from fourfold_lab.printing import decimal
from fourfold_lab.views import common
from fourfold_lab.views.sections import Estimate, Plot, Section, Table

#: A cross table whose labels are longer than this in all numbers its columns instead.
_WIDEST_HEADER = 80
#: The axis of the ratings ends at a multiple of this.
_ELO_STEP = 200


def sections(tournament: Tournament) -> list[Section]:
    labels = common.labels_for(name for agent, result in tournament.matches for name in (agent, result.opponent))
    matches = [(labels[agent], result) for agent, result in tournament.matches]
    rows = [((agent, labels[result.opponent]), result) for agent, result in matches]
    method = common.method_note(tournament, [result for _, result in matches])
    marked = {name: common.marked(label, name, tournament) for name, label in labels.items()}
    return [
        _ratings(tournament, marked),
        *common.fault_sections(tournament, labels),
        common.both_sides_masked(matches, labels),
        _cross_table(tournament, marked),
        Section("Matches", common.matches_table(("agent", "opponent"), rows), method),
        common.times_section(tournament, labels),
        common.full_names(labels),
    ]


def _ratings(tournament: Tournament, labels: Mapping[str, str]) -> Section:
    heading = f"Ratings in {tournament.game}"
    if not tournament.ratings:
        return Section(heading, note="Nobody is rated, since every match had an entrant that failed.")
    estimates = [Estimate(labels[rating.agent], rating.elo, rating.interval) for rating in tournament.ratings]
    rows = [(label, f"{elo:z.0f}", f"{low:z.0f} to {high:z.0f}") for label, elo, (low, high) in estimates]
    farthest = max(abs(end - MEAN_ELO) for estimate in estimates for end in estimate.interval)
    reach = _ELO_STEP * math.ceil(farthest / _ELO_STEP)
    note = f"Ratings and intervals are relative to this field, whose mean is {MEAN_ELO}."
    return Section(
        heading,
        Table(("agent", "Elo", "95% interval"), rows),
        common.with_fault_key(note, [rating.agent for rating in tournament.ratings], tournament),
        Plot(estimates, low=MEAN_ELO - reach, high=MEAN_ELO + reach, ticks=".0f", mark=MEAN_ELO),
    )


def _cross_table(tournament: Tournament, labels: Mapping[str, str]) -> Section:
    scores = tournament.cross_table
    row_names = column_names = [labels[name] for name in scores]
    if len("".join(column_names)) > _WIDEST_HEADER:
        column_names = [str(rank) for rank in range(1, len(scores) + 1)]
        row_names = [f"{rank} {label}" for rank, label in zip(column_names, row_names, strict=True)]
    rows = [
        (row_name, *(decimal(own[other]) if other in own else "-" for other in scores))
        for row_name, own in zip(row_names, scores.values(), strict=True)
    ]
    note = common.with_fault_key("Each row's score against each column.", scores, tournament)
    return Section("Cross table", Table(("agent", *column_names), rows), note)
