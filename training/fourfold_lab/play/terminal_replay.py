"""Listing recorded games in a terminal, and stepping through them."""

import re
import sys

from fourfold.core.errors import FourfoldError, quoted
from fourfold.core.styles import BOLD, DIM, WINNING
from fourfold_lab.play.console import Console
from fourfold_lab.play.replay_list import ReplayList

KEYS = "Enter: next step; b: back; 12: that step; e: end; m: next mistake; n, p: next, previous game; g 3: that game; q"
_ALARM_STYLE = "1;38;5;203"
_REVIEW_SECONDS = 10.0


def list_games(listed: ReplayList, console: Console) -> None:
    for number, record in listed.records.items():
        console.say(f"{number:5}  {listed.summary(record)}")


class Stepper:
    def __init__(self, listed: ReplayList, console: Console) -> None:
        self._listed = listed
        self._console = console

    def run(self, step: int) -> None:
        """Follow typed commands. When piped input ends, the rest of the game is printed."""
        console = self._console
        self._open(self._listed.start, step)
        if console.typing and not sys.stdout.isatty():  # In a pager, nobody would see a prompt.
            self._show_the_rest()
            return
        console.say(KEYS, DIM)
        while (line := console.ask("replay> ")) is not None:
            command = line.lower()
            if command in ("q", "quit", "exit"):
                return
            with console.telling_errors():
                self._run_command(command)
        if not console.typing:
            self._show_the_rest()

    def _run_command(self, command: str) -> None:
        if not command:
            self._go_on()
        elif command in ("b", "back"):
            self._show_step(self._step - 1)
        elif command in ("e", "end"):
            self._show_step(self._replay.last)
        elif re.fullmatch("[0-9]{1,9}", command):
            self._show_step(int(command))
        elif command in ("m", "mistake"):
            self._show_next_mistake()
        elif command in ("n", "next"):
            self._open_neighbour(1)
        elif command in ("p", "previous"):
            self._open_neighbour(-1)
        elif game := re.fullmatch(r"g(?:ame)? *(?P<number>[0-9]{1,9})", command):
            self._open(int(game["number"]))
        elif command in ("l", "list"):
            list_games(self._listed, self._console)
        elif command in ("?", "h", "help"):
            self._console.say(KEYS)
        else:
            self._console.say(f"I did not understand {quoted(command)}. {KEYS}")

    def _go_on(self) -> None:
        if self._step < self._replay.last:
            self._show_step(self._step + 1)
        else:
            self._open_neighbour(1)

    def _show_the_rest(self) -> None:
        while self._step < self._replay.last:
            self._show_step(self._step + 1)

    def _show_next_mistake(self) -> None:
        later = [step for step in self._mistakes if step > self._step]
        if later:
            self._show_step(later[0])
        else:
            self._console.say("No later step is marked as a mistake.")

    def _open_neighbour(self, direction: int) -> None:
        numbers = list(self._listed.records)
        index = numbers.index(self._number) + direction
        if index < 0:
            raise FourfoldError("This is the first game; q quits.")
        if index >= len(numbers):
            raise FourfoldError("This is the last game; q quits.")
        self._open(numbers[index])

    def _open(self, number: int, step: int = 0) -> None:
        console = self._console
        listed = self._listed
        record = listed.require(number)
        self._number = number  # Set first, so that `n` gets past a game that does not verify.
        self._replay = listed.open(number)
        place = list(listed.records).index(number) + 1
        console.say(f"Game {number} (number {place} among {listed.heading(listed.chosen)})", BOLD)
        console.say(listed.summary(record))
        console.say("; ".join(f"player_{seat} is {agent}" for seat, agent in enumerate(record.agents)))
        if legend := self._replay.frame(0)["legend"]:
            console.say(legend, DIM)
        review = self._replay.review(_REVIEW_SECONDS)
        self._mistakes = review.mistakes
        if record.game.perfect_information:
            steps = ", ".join(map(str, review.mistakes)) or "none"
            line = f"Steps with mistakes: {steps}."
            if review.unjudged:
                line += f" The solver had no time for {review.unjudged} steps."
            console.say(line)
        self._show_step(step)

    def _show_step(self, step: int) -> None:
        console = self._console
        replay = self._replay
        step = min(max(step, 0), replay.last)
        self._step = step
        state = replay.states[step]
        console.say()
        console.say(f"Step {step} of {replay.last}: {replay.words(step)}.", BOLD)
        if fault := replay.fault_message(step):
            console.say(f"Fault: {fault}", _ALARM_STYLE)
        if step in self._mistakes:
            console.say(self._mistakes[step], _ALARM_STYLE)
            # After the mistake, the better move is gone.
            source = f"Before the mistake: {replay.solving_command(step - 1)}"
        else:
            source = replay.solving_command(step) or f"Position: {replay.game.position(state)}"
        print(replay.game.draw_text(state, None, console.colour))
        console.say(source, DIM)
        if step == replay.last:
            console.say(replay.narrator.ending(state), WINNING)
