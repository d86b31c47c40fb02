"""Shows the result of `evaluate`."""

from fourfold_lab.evaluation.evaluation import Evaluation
from fourfold_lab.views import common
from fourfold_lab.views.sections import Section, Table


def sections(evaluation: Evaluation) -> list[Section]:
    game = evaluation.game
    labels = common.labels_for([evaluation.agent, *(result.opponent for result in evaluation.results)])
    marked = {name: common.marked(label, name, evaluation) for name, label in labels.items()}
    agent = labels[evaluation.agent]
    rows = [(marked[result.opponent], result) for result in evaluation.results]
    by_seat = [(name, str(seat.seat), *common.count_cells(seat)) for name, result in rows for seat in result.by_seat]
    note = common.method_note(evaluation, evaluation.results)
    if (checkpoint := evaluation.checkpoint) and checkpoint.steps is not None:
        note = f"The model is {checkpoint.file}, of step {checkpoint.steps:,}. {note}"
    note = common.with_fault_key(note, labels, evaluation)
    return [
        common.scores_section(f"{marked[evaluation.agent]} in {game}", "opponent", rows, game, note),
        *common.fault_sections(evaluation, labels),
        common.both_sides_masked([(agent, result) for result in evaluation.results], labels),
        Section("By seat", Table(("opponent", "seat", *common.COUNT_COLUMNS), by_seat)),
        common.times_section(evaluation, labels),
        common.full_names(labels),
    ]
