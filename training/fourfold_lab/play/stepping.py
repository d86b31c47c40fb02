"""Replaying in the terminal."""

from __future__ import annotations

import re

from fourfold.core.captions import BOLD, DIM, WINNING
from fourfold.core.errors import FourfoldError, shown
from fourfold.interfaces import rendering
from fourfold_lab.kits import kit_for
from fourfold_lab.play.console import Console
from fourfold_lab.play.replays import ReplayList

KEYS = "Enter: next step; b: back; 12: that step; e: end; m: next mistake; n, p: next, previous game; g 3: that game; q"
_MISTAKE_STYLE = "1;38;5;203"
_REVIEW_SECONDS = 10.0


def list_games(listed: ReplayList, console: Console) -> None:
    for number, record in listed.records.items():
        console.say(f"{number:5}  {listed.summary(record)}")


class Stepper:
    def __init__(self, listed: ReplayList, console: Console) -> None:
        self._listed, self._console = listed, console
        self._open(listed.start)

    def run(self) -> None:
        """Follow typed commands. When piped input ends, the rest of the game is printed."""
        self._console.say(KEYS, DIM)
        while (line := self._console.ask("replay> ")) is not None:
            if line.lower() in ("q", "quit", "exit"):
                return
            try:
                self._run_command(line.lower())
            except FourfoldError as error:
                self._console.say(str(error))
        if not self._console.typing:
            self.print_rest()

    def print_rest(self) -> None:
        while self._step < self._replay.last:
            self._show_step(self._step + 1)

    def _run_command(self, command: str) -> None:
        if not command:
            self._show_step(self._step + 1) if self._step < self._replay.last else self._open_neighbour(1)
        elif command in ("b", "back"):
            self._show_step(max(self._step - 1, 0))
        elif command in ("e", "end"):
            self._show_step(self._replay.last)
        elif re.fullmatch("[0-9]{1,9}", command):
            self._show_step(min(int(command), self._replay.last))
        elif command in ("m", "mistake"):
            later = [step for step in self._mistakes if step > self._step]
            self._show_step(later[0]) if later else self._console.say("No later step is marked as a mistake.")
        elif command in ("n", "next", "p", "previous"):
            self._open_neighbour(1 if command[0] == "n" else -1)
        elif game := re.fullmatch(r"g(?:ame)? *([0-9]{1,9})", command):
            self._open(int(game[1]))
        elif command in ("l", "list"):
            list_games(self._listed, self._console)
        else:
            self._console.say(
                KEYS if command in ("?", "h", "help") else f"I did not understand {shown(command)}. {KEYS}"
            )

    def _open_neighbour(self, direction: int) -> None:
        numbers = list(self._listed.records)
        index = numbers.index(self._number) + direction
        if not 0 <= index < len(numbers):
            raise FourfoldError(f"This is the {'last' if direction > 0 else 'first'} game; q quits.")
        self._open(numbers[index])

    def _open(self, number: int) -> None:
        console, listed = self._console, self._listed
        listed.require(number)
        self._number = number  # Set first, so that `n` gets past a game that does not verify.
        self._replay = replay = listed.open(number)
        console.say(
            f"Game {number} (number {list(listed.records).index(number) + 1} among {listed.heading(listed.chosen)})",
            BOLD,
        )
        console.say(listed.summary(replay.record))
        console.say("; ".join(f"player_{seat} is {agent}" for seat, agent in enumerate(replay.record.agents)))
        if legend := kit_for(replay.game).scenes().legend(replay.states[0]):
            console.say(legend, DIM)
        review = replay.review(_REVIEW_SECONDS)
        self._mistakes = dict(review.mistakes)
        if replay.game.perfect_information:
            unjudged = f" The solver had no time for {review.unjudged} steps." if review.unjudged else ""
            console.say(f"Steps with mistakes: {', '.join(map(str, self._mistakes)) or 'none'}.{unjudged}")
        self._show_step(0)

    def _show_step(self, step: int) -> None:
        self._step, replay, console = step, self._replay, self._console
        console.say()
        console.say(f"Step {step} of {replay.last}: {replay.words(step)}.", BOLD)
        if step in self._mistakes:
            console.say(self._mistakes[step], _MISTAKE_STYLE)
        console.show(rendering.text(replay.game, replay.states[step], None, console.colour))
        console.say(replay.solve_command(step) or f"Position: {replay.position(step)}", DIM)
        if step == replay.last:
            console.say(replay.narrator.ending(replay.states[step]), WINNING)
