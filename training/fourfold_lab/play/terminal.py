"""Playing and replaying in a terminal."""

import contextlib
import os
import re
import sys
from collections.abc import Iterator

from fourfold.core.errors import FourfoldError, prefixed_errors, quoted
from fourfold.core.styles import BOLD, DIM, WINNING, styled
from fourfold.core.words import VALUE_WORDS
from fourfold_lab.play.replays import ReplayList
from fourfold_lab.play.session import Setup
from fourfold_lab.printing import percent, printable

_LONGEST_LINE = 200


class Console:
    """`colour=None` colours a terminal, unless NO_COLOR or TERM=dumb says otherwise."""

    def __init__(self, colour: bool | None = None) -> None:
        able = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self.colour = able if colour is None else colour
        self.typing = sys.stdin is not None and sys.stdin.isatty()
        if self.typing:
            with contextlib.suppress(ImportError):
                import readline  # noqa: F401  (Importing it gives `input` editing and history.)
        elif hasattr(sys.stdin, "reconfigure"):
            with contextlib.suppress(OSError, ValueError):
                sys.stdin.reconfigure(errors="replace")

    def say(self, text: str = "", style: str | None = None) -> None:
        """Print one line, which may hold a user's text."""
        print(styled(printable(text), style, self.colour) if style else printable(text))

    @contextlib.contextmanager
    def telling_errors(self) -> Iterator[None]:
        """A refused command is answered, and the person may type another."""
        try:
            yield
        except FourfoldError as error:
            self.say(str(error))

    def ask(self, prompt: str) -> str | None:
        """Read a line; None once the input has ended. Piped lines are echoed, so that the output reads as a game."""
        try:
            line = input(prompt) if sys.stdin is not None else None
        except EOFError:
            line = None
        line = None if line is None else line.strip("\ufeff \t\r")[:_LONGEST_LINE]
        if line is None or not self.typing:
            self.say(line or "")
        return line


_COMMANDS = {
    "hint": "suggest a move",
    "analysis": "show what the agent would do in your place",
    "moves": "list your legal moves",
    "undo": "take back your last move",
    "board": "show the board again",
    "new": "start another game",
    "help": "show this",
    "quit": "stop",
}
_ALIASES = {"h": "hint", "?": "help", "u": "undo", "q": "quit", "exit": "quit", "analyse": "analysis"}
_ANALYSIS_SECONDS = 5.0


class TerminalGame:
    def __init__(self, setup: Setup, console: Console) -> None:
        self._session = setup.deal(setup.seat)
        self._adviser, self._tally, self._console = setup.adviser, setup.tally, console

    def run(self) -> bool:
        """Play one game, and tell whether another is wanted."""
        session, console, shown_revision = self._session, self._console, None
        rivals = ", ".join(name for seat, name in enumerate(session.narrator.names) if seat != session.seat)
        console.say(f"{session.game.title}: you are player_{session.seat}, against {rivals}.", BOLD)
        console.say("Type 'help' for the rules and moves, 'hint' for advice, or 'quit'.", DIM)
        if legend := session.narrator.frame(session.state)["legend"]:
            console.say(legend, DIM)
        while True:
            while not session.over and not session.my_turn:
                session.reply()
                console.say(f"{session.steps[-1].words}.")
            if shown_revision != session.revision:
                shown_revision = session.revision
                self._show_board()
            afterwards = "Type 'new', 'undo' or 'quit'" if session.can_undo else "Type 'new' or 'quit'"
            line = console.ask(f"{afterwards if session.over else session.game.moves().task(session.state)}> ")
            word = "quit" if line is None else _ALIASES.get(line.lower(), line.lower())
            if word in ("quit", "new"):
                if not session.over:
                    console.say("The game is left unfinished.")
                return word == "new"
            with console.telling_errors():
                if word in _COMMANDS or not word or session.over:
                    self._run_command(word)
                else:
                    session.act(session.game.moves().parse(session.state, line or ""))
                    console.say(f"{session.steps[-1].words}.")

    def _show_board(self) -> None:
        session, console = self._session, self._console
        print("\n" + session.game.draw_text(session.state, session.seat, console.colour))
        if session.over:
            console.say(session.narrator.ending(session.state), WINNING)
            if session.notice:
                console.say(session.notice, DIM)
            if self._tally.error:
                console.say(f"{self._tally.error}. Recording is tried again after the next game, and when you quit.")

    def _run_command(self, command: str) -> None:
        session, console = self._session, self._console
        if command == "help":
            print(session.game.rules_text())
            for name, meaning in _COMMANDS.items():
                if name != "undo" or session.game.perfect_information:
                    console.say(f"  {name:10} {meaning}")
        elif command == "board":
            self._show_board()
        elif command == "undo":
            session.undo()
            console.say("Taken back.")
        elif command == "hint":
            console.say(self._adviser.hint(session.view()).words)
        elif command == "analysis":
            with prefixed_errors("No analysis"):
                self._analyse()
        elif command and session.over:
            console.say("The game is over.")
        elif command == "moves":
            console.say("; ".join(session.game.describe(session.state, each) for each in session.legal_actions()))

    def _analyse(self) -> None:
        view, console = self._session.view(), self._console
        opinion, verdicts = self._adviser.opinion(view), self._adviser.verdicts(view, _ANALYSIS_SECONDS)
        console.say(f"{opinion.note}{', and the exact result' if verdicts else ''}:", BOLD)
        width = max(len(choice.words) for choice in opinion.choices)
        for action, words, probability in opinion.choices:
            value = verdicts.get(action)
            verdict = VALUE_WORDS[value] if value is not None else "not solved yet; ask again" if verdicts else ""
            share = "<1%" if 0 < probability < 0.005 else percent(probability)  # Tiny ones would take many digits.
            console.say(f"  {words:{width}} {share:>5}  {verdict}".rstrip())
        if opinion.value is not None:
            console.say(f"Its value for you, from -1 to +1: {opinion.value:+z.2f}")


KEYS = "Enter: next step; b: back; 12: that step; e: end; m: next mistake; n, p: next, previous game; g 3: that game; q"
_MISTAKE_STYLE = "1;38;5;203"
_REVIEW_SECONDS = 10.0


def list_games(listed: ReplayList, console: Console) -> None:
    for number, record in listed.records.items():
        console.say(f"{number:5}  {listed.summary(record)}")


class Stepper:
    def __init__(self, listed: ReplayList, console: Console) -> None:
        self._listed, self._console = listed, console

    def run(self, step: int) -> None:
        """Follow typed commands. When piped input ends, the rest of the game is printed."""
        console = self._console
        self._open(self._listed.start, step)
        if sys.stdout.isatty() or not console.typing:  # In a pager, nobody would see a prompt.
            console.say(KEYS, DIM)
            while (line := console.ask("replay> ")) is not None:
                if line.lower() in ("q", "quit", "exit"):
                    return
                with console.telling_errors():
                    self._run_command(line.lower())
            if console.typing:
                return
        while self._step < self._replay.last:
            self._show_step(self._step + 1)

    def _run_command(self, command: str) -> None:
        if not command:
            self._show_step(self._step + 1) if self._step < self._replay.last else self._open_neighbour(1)
        elif command in ("b", "back"):
            self._show_step(self._step - 1)
        elif command in ("e", "end"):
            self._show_step(self._replay.last)
        elif re.fullmatch("[0-9]{1,9}", command):
            self._show_step(int(command))
        elif command in ("m", "mistake"):
            later = [step for step in self._mistakes if step > self._step]
            self._show_step(later[0]) if later else self._console.say("No later step is marked as a mistake.")
        elif command in ("n", "next", "p", "previous"):
            self._open_neighbour(1 if command[0] == "n" else -1)
        elif game := re.fullmatch(r"g(?:ame)? *([0-9]{1,9})", command):
            self._open(int(game[1]))
        elif command in ("l", "list"):
            list_games(self._listed, self._console)
        elif command in ("?", "h", "help"):
            self._console.say(KEYS)
        else:
            self._console.say(f"I did not understand {quoted(command)}. {KEYS}")

    def _open_neighbour(self, direction: int) -> None:
        numbers = list(self._listed.records)
        index = numbers.index(self._number) + direction
        if not 0 <= index < len(numbers):
            raise FourfoldError(f"This is the {'last' if direction > 0 else 'first'} game; q quits.")
        self._open(numbers[index])

    def _open(self, number: int, step: int = 0) -> None:
        console, listed = self._console, self._listed
        self._number = listed.require(number).number  # Set first, so that `n` gets past a game that does not verify.
        self._replay = replay = listed.open(number)
        place = list(listed.records).index(number) + 1
        console.say(f"Game {number} (number {place} among {listed.heading(listed.chosen)})", BOLD)
        console.say(listed.summary(replay.record))
        console.say("; ".join(f"player_{seat} is {agent}" for seat, agent in enumerate(replay.record.agents)))
        if legend := replay.frame(0)["legend"]:
            console.say(legend, DIM)
        review = replay.review(_REVIEW_SECONDS)
        self._mistakes = review.mistakes
        if replay.game.perfect_information:
            unjudged = f" The solver had no time for {review.unjudged} steps." if review.unjudged else ""
            console.say(f"Steps with mistakes: {', '.join(map(str, self._mistakes)) or 'none'}.{unjudged}")
        self._show_step(step)

    def _show_step(self, step: int) -> None:
        replay, console = self._replay, self._console
        self._step = step = min(max(step, 0), replay.last)
        frame = replay.frame(step)
        console.say()
        console.say(f"Step {step} of {replay.last}: {frame['words']}.", BOLD)
        source = frame["command"] or f"Position: {frame['position']}"
        if step in self._mistakes:
            console.say(self._mistakes[step], _MISTAKE_STYLE)
            source = f"Before the mistake: {replay.frame(step - 1)['command']}"  # After it, the better move is gone.
        print(replay.game.draw_text(replay.states[step], None, console.colour))
        console.say(source, DIM)
        if step == replay.last:
            console.say(frame["status"], WINNING)
