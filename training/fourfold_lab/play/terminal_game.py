"""Playing in a terminal."""

from fourfold.core.errors import prefixed_errors
from fourfold.core.styles import BOLD, DIM, WINNING
from fourfold.core.words import VALUE_WORDS
from fourfold_lab.kits import kit_for
from fourfold_lab.play.console import Console
from fourfold_lab.play.opponent import show_ending
from fourfold_lab.play.session import Setup
from fourfold_lab.printing import percent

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
        self._adviser = setup.adviser
        self._tally = setup.tally
        self._console = console

    def run(self) -> bool:
        """Play one game, and tell whether another is wanted."""
        session = self._session
        self._greet()
        shown_revision = None
        while True:
            while session.agents_turn:
                session.reply()
                self._tell_last_step()
            if shown_revision != session.revision:
                shown_revision = session.revision
                self._show_board()
                if session.over:
                    show_ending(session.opponent, session.states)
            line = self._console.ask(f"{self._prompt()}> ")
            if line is None:
                line = "quit"
            command = _ALIASES.get(line.lower(), line.lower())
            if command in ("quit", "new"):
                if not session.over:
                    self._console.say("The game is left unfinished.")
                return command == "new"
            with self._console.telling_errors():
                if command in _COMMANDS:
                    self._run_command(command)
                elif line:
                    self._play_typed_move(line)

    def _greet(self) -> None:
        session = self._session
        rivals = ", ".join(name for seat, name in enumerate(session.narrator.names) if seat != session.seat)
        self._console.say(f"{session.game.title}: you are player_{session.seat}, against {rivals}.", BOLD)
        self._console.say("Type 'help' for the rules and moves, 'hint' for advice, or 'quit'.", DIM)
        if legend := kit_for(session.game).scenes().legend(session.state):
            self._console.say(legend, DIM)

    def _prompt(self) -> str:
        session = self._session
        if not session.over:
            return session.game.moves().task(session.state)
        return "Type 'new', 'undo' or 'quit'" if session.can_undo else "Type 'new' or 'quit'"

    def _play_typed_move(self, line: str) -> None:
        session = self._session
        if session.over:
            self._console.say("The game is over.")
            return
        session.act(session.game.moves().parse(session.state, line))
        self._tell_last_step()

    def _tell_last_step(self) -> None:
        self._console.say(f"{self._session.steps[-1].words}.")

    def _show_board(self) -> None:
        session = self._session
        console = self._console
        print("\n" + session.game.draw_text(session.state, session.seat, console.colour))
        if not session.over:
            return
        console.say(session.narrator.ending(session.state), WINNING)
        if session.notice:
            console.say(session.notice, DIM)
        if self._tally.error:
            console.say(f"{self._tally.error}. Recording is tried again after the next game, and when you quit.")

    def _run_command(self, command: str) -> None:
        if command == "help":
            self._show_help()
        elif command == "board":
            self._show_board()
        elif command == "undo":
            self._session.undo()
            self._console.say("Taken back.")
        elif command == "hint":
            self._console.say(self._adviser.hint(self._session.view()).words)
        elif command == "analysis":
            with prefixed_errors("No analysis"):
                self._analyse()
        elif command == "moves":
            self._list_moves()

    def _show_help(self) -> None:
        game = self._session.game
        print(game.rules_text())
        for name, meaning in _COMMANDS.items():
            if name != "undo" or game.perfect_information:
                self._console.say(f"  {name:10} {meaning}")

    def _list_moves(self) -> None:
        session = self._session
        if session.over:
            self._console.say("The game is over.")
            return
        moves = [session.game.describe(session.state, action) for action in session.legal_actions()]
        self._console.say("; ".join(moves))

    def _analyse(self) -> None:
        view = self._session.view()
        opinion = self._adviser.opinion(view)
        verdicts = self._adviser.verdicts(view, _ANALYSIS_SECONDS)
        heading = f"{opinion.note}, and the exact result:" if verdicts else f"{opinion.note}:"
        self._console.say(heading, BOLD)
        width = max(len(choice.words) for choice in opinion.choices)
        for choice in opinion.choices:
            # A tiny share would take many digits.
            share = "<1%" if 0 < choice.probability < 0.005 else percent(choice.probability)
            row = f"  {choice.words:{width}} {share:>5}"
            if verdicts:
                row += f"  {_verdict_words(verdicts[choice.action])}"
            self._console.say(row)
        if opinion.value is not None:
            self._console.say(f"Its value for you, from -1 to +1: {opinion.value:+z.2f}")


def _verdict_words(value: int | None) -> str:
    return "not solved yet; ask again" if value is None else VALUE_WORDS[value]
