"""Turns states and actions into words and into frames for the browser. Play and replay share it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fourfold.core import Game, State
from fourfold.core.errors import quoted
from fourfold.core.status import DRAWN, FORFEITED, LIVE, TRUNCATED, WON, is_legal
from fourfold_lab.evaluation.records import GameRecord
from fourfold_lab.kits import kit_for

_OPENING = "The random opening"
#: How much of each end of a label a phone has room for, in a sentence and beside a hand.
_END_LETTERS = 10
#: What an agent did, by the kind of its fault.
_FAULT_WORDS = {
    "load": "could not be loaded",
    "error": "raised an error",
    "illegal": "gave no legal action",
    "timeout": "ran out of time",
    "died": "ended its process",
}
#: What a record holds in place of the action that an agent failed to give.
_NO_ACTION = -1


def variant(game: Game) -> str:
    """Name the rules that are switched on, as in ` with squares`, to follow the game's title."""
    return "".join(f" with {name}" for name, value in game.changed_options.items() if value is True)


def seat_names(labels: Sequence[str]) -> list[str]:
    """Return a name for each seat. An agent that plays several seats gets the seat's number added."""
    return [f"{label} (seat {seat})" if labels.count(label) > 1 else label for seat, label in enumerate(labels)]


def brief_names(labels: Sequence[str]) -> list[str]:
    """Return `seat_names`, but without the middle of a long label. Its seat then tells it from any other."""
    names = seat_names(labels)
    for seat, label in enumerate(labels):
        cut = f"{label[:_END_LETTERS]}…{label[-_END_LETTERS:]} (seat {seat})"
        if len(cut) < len(label):
            names[seat] = cut
    return names


def failure_words(record: GameRecord) -> str | None:
    """Say how the last player failed to act, if it did, as in `ran out of time`. The words name no tile."""
    if record.fault is not None:
        return _FAULT_WORDS[record.fault.kind]
    if record.actions and record.actions[-1] == _NO_ACTION:
        return _FAULT_WORDS["illegal"]
    return None


@dataclass(frozen=True)
class Narrator:
    game: Game
    #: By seat.
    names: Sequence[str]
    #: The seat whose hidden tiles may be told, and which is called "you". None tells everything.
    viewer: int | None

    def step(self, before: State, action: int, after: State, opening: bool = False) -> str:
        """Put one action into words. With `opening`, credit it to the random opening and not to a player."""
        name = _OPENING if opening else self.names[before["seat"]]
        if not is_legal(before, action):
            if 0 <= action < self.game.action_count:
                words = self.game.describe(before, action)
            else:
                words = f"play action {quoted(action)}"
            return f"{name} tried to {words}, which is illegal"
        return f"{name} {kit_for(self.game).scenes().narrate(before, action, after, self.viewer)}"

    def ending(self, state: State) -> str:
        seat = int(state["seat"])
        status = int(state["status"])
        if status == WON:
            line = kit_for(self.game).scenes().winning_words(state)
            return f"You win with {line}!" if seat == self.viewer else f"{self.names[seat]} wins with {line}."
        return {
            DRAWN: "A draw: nothing more can be placed.",
            TRUNCATED: "A draw: the turn limit is reached.",
            FORFEITED: f"{self.names[seat]} forfeits.",
        }[status]

    def frame(self, state: State, before: State | None = None, action: int | None = None) -> dict[str, Any]:
        """Describe a state and the motion that led to it for the browser, as `Frame` in messages.js declares it."""
        scenes = kit_for(self.game).scenes()
        seat = int(state["seat"])
        over = bool(state["status"] != LIVE)
        motion = None
        if action is not None and is_legal(before, action):
            motion = scenes.motion(before, action)
        return {
            "scene": scenes.scene(state, self.viewer),
            "legend": scenes.legend(state),
            "motion": motion,
            "names": list(self.names),
            "viewer": self.viewer,
            "seat": seat,
            "in_opening": False,
            "over": over,
            "winner": seat if state["status"] == WON else None,
            "status": self.ending(state) if over else f"{self.names[seat]} to play",
            "legal": [],
        }
