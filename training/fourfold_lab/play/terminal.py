"""Playing in the terminal."""

from __future__ import annotations

from fourfold.core.captions import BOLD, DIM, WINNING
from fourfold.core.errors import AgentError, FourfoldError
from fourfold.interfaces import rendering
from fourfold_lab.kits import kit_for
from fourfold_lab.play.console import Console
from fourfold_lab.play.narration import VERDICTS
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


def _percent(share: float) -> str:
    """A network's tiny probabilities would take many digits."""
    return "<1%" if 0 < share < 0.005 else percent(share)


def play_in_terminal(setup: Setup, console: Console) -> None:
    """Play games until the person quits or the input ends."""
    while _TerminalGame(setup, console).run():
        console.say()


class _TerminalGame:
    def __init__(self, setup: Setup, console: Console) -> None:
        self._session = session = setup.deal(setup.seat)
        self._adviser, self._tally, self._console = setup.adviser, setup.tally, console
        self._moves = session.game.moves()
        self._can_undo = session.game.perfect_information

    def run(self) -> bool:
        """Play one game, and tell whether another is wanted."""
        session, console, shown_revision = self._session, self._console, None
        rivals = ", ".join(name for seat, name in enumerate(session.narrator.names) if seat != session.seat)
        console.say(f"{session.game.title}: you are player_{session.seat}, against {rivals}.", BOLD)
        console.say("Type 'help' for the rules and moves, 'hint' for advice, or 'quit'.", DIM)
        if legend := kit_for(session.game).scenes().legend(session.state):
            console.say(legend, DIM)
        while True:
            while not session.over and not session.my_turn:
                session.reply()
                console.say(f"{session.steps[-1].words}.")
            if shown_revision != session.revision:
                shown_revision = session.revision
                self._show_board()
            line = console.ask(self._prompt())
            word = "quit" if line is None else _ALIASES.get(line.lower(), line.lower())
            if word in ("quit", "new"):
                if not session.over:
                    console.say("The game is left unfinished.")
                return word == "new"
            if word in _COMMANDS or not word or session.over:
                self._run_command(word)
            else:
                self._move(line or "")

    def _prompt(self) -> str:
        if self._session.over:
            return f"Type 'new'{', ' + repr('undo') if self._can_undo else ''} or 'quit'> "
        return f"{self._moves.task(self._session.state)}> "

    def _show_board(self) -> None:
        session, console = self._session, self._console
        console.show("\n" + rendering.text(session.game, session.state, session.seat, console.colour))
        if session.over:
            console.say(session.narrator.ending(session.state), WINNING)
            if session.notice:
                console.say(session.notice, DIM)
            if self._tally.error:
                console.say(f"{self._tally.error}. Recording is tried again after the next game, and when you quit.")

    def _move(self, text: str) -> None:
        session = self._session
        try:
            session.act(self._moves.parse(session.state, text))
        except FourfoldError as error:
            self._console.say(str(error))
        else:
            self._console.say(f"{session.steps[-1].words}.")

    def _run_command(self, command: str) -> None:
        session, console = self._session, self._console
        try:
            if command == "help":
                console.show(self._moves.HELP)
                for name, meaning in _COMMANDS.items():
                    if name != "undo" or self._can_undo:
                        console.say(f"  {name:10} {meaning}")
            elif command == "board":
                self._show_board()
            elif command == "undo":
                session.undo()
                console.say("Taken back.")
            elif command == "hint":
                console.say(self._adviser.hint(session.view()).words)
            elif command == "analysis":
                self._analyse()
            elif command and session.over:
                console.say("The game is over.")
            elif command == "moves":
                console.say("; ".join(session.game.describe(session.state, each) for each in session.legal_actions()))
        except AgentError as error:
            console.say(f"No analysis: {error}")
        except FourfoldError as error:
            console.say(str(error))

    def _analyse(self) -> None:
        view, console = self._session.view(), self._console
        opinion, verdicts = self._adviser.opinion(view), self._adviser.verdicts(view, _ANALYSIS_SECONDS)
        console.say(f"{opinion.note}{', and the exact result' if verdicts else ''}:", BOLD)
        width = max(len(choice.words) for choice in opinion.choices)
        for action, words, probability in opinion.choices:
            value = verdicts.get(action)
            verdict = VERDICTS[value] if value is not None else "not solved yet; ask again" if verdicts else ""
            console.say(f"  {words:{width}} {_percent(probability):>5}  {verdict}".rstrip())
        if opinion.value is not None:
            console.say(f"Its value for you, from -1 to +1: {opinion.value:+z.2f}")
