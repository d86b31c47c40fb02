"""A person's games against an agent, for the terminal and the browser alike."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fourfold.agents.specs import AgentLike, parse_agent
from fourfold.core import AnyPath, Game, State, checked_seed, child_seed, streams
from fourfold.core.errors import FourfoldError, whole_number
from fourfold.core.status import LIVE, is_legal, legal_actions
from fourfold.interfaces.game_array import GameArray
from fourfold_lab.evaluation.records import ENDS, GameRecord, RecordWriter
from fourfold_lab.play.advice import Adviser, AgentPool, PlayerView
from fourfold_lab.play.narration import Narrator, brief_names
from fourfold_lab.play.opponent import BatchedOpponent, Opponent, PlayerOpponent

HUMAN = "human"
#: The random streams that a seed is split into.
_DEALS, _SEATS, _REPLIES = range(3)


class Setup:
    """What all of one command's games share. A `seat` of None is drawn anew for each game."""

    def __init__(
        self,
        game: Game,
        against: AgentLike,
        *,
        seat: int | None = 0,
        seed: int | None = None,
        position: str | None = None,
        record: AnyPath | None = None,
    ) -> None:
        self.game = game
        self._seed = checked_seed(seed)
        self.seat = None if seat is None else whole_number("the seat", seat, 0, game.players - 1)
        self.start = None if position is None else game.load(position)
        spec = parse_agent(against)
        self.opponents = AgentPool(spec, game)
        with self.opponents.lend(child_seed(seed)) as agent:  # A wrong name fails here, before any game.
            self.player = spec if agent.is_player else None
        self.adviser = Adviser(game, spec)
        self.tally = Tally(record)
        self._dealt = 0

    def deal(self, seat: int | None) -> Session:
        seed = int(streams(self._seed, 1, _DEALS, self._dealt)[0])
        players = self.game.players
        if seat is None:
            seat = child_seed(seed, _SEATS) % players
        seat = whole_number("the seat", seat, 0, players - 1)
        self._dealt += 1
        return Session(self, seat=seat, seed=seed)


@dataclass(frozen=True)
class PlayedAction:
    before: State
    action: int
    words: str


class Session:
    """One game. Threads that share it hold its `lock`, but never while they call its `opponent`."""

    def __init__(self, setup: Setup, seat: int, seed: int) -> None:
        self.game = setup.game
        self.seat = seat
        self._setup = setup
        self._seed = seed
        self._games = GameArray(self.game, 1, seed, "raise")
        labels = ["You" if other == seat else setup.opponents.label for other in range(self.game.players)]
        self.narrator = Narrator(self.game, brief_names(labels), viewer=seat)
        self.steps: list[PlayedAction] = []
        #: Rises with every change, an undo included, so that a late request can be told from a current one.
        self.revision = 0
        #: How often the game has ended. Undo allows more than once, but only the first ending counts.
        self.endings = 0
        self.lock = threading.Lock()
        self._games.start(self._games.all_rows, setup.start)
        self.opponent = self._new_opponent()

    def _new_opponent(self) -> Opponent:
        setup = self._setup
        if setup.player:
            return PlayerOpponent(setup.player, self.game, self._seed, persons_seat=self.seat)
        return BatchedOpponent(setup.opponents, self.game, seed_after=partial(child_seed, self._seed, _REPLIES))

    @property
    def state(self) -> State:
        return self._games.states[0].copy()

    @property
    def states(self) -> list[State]:
        """Every state of the game so far."""
        return [step.before for step in self.steps] + [self.state]

    @property
    def over(self) -> bool:
        return bool(self.state["status"] != LIVE)

    @property
    def my_turn(self) -> bool:
        return not self.over and self.state["seat"] == self.seat

    @property
    def agents_turn(self) -> bool:
        return not self.over and not self.my_turn

    @property
    def can_undo(self) -> bool:
        return self.game.perfect_information and any(step.before["seat"] == self.seat for step in self.steps)

    @property
    def notice(self) -> str:
        """Why the game on the board will not reach the tally and the record, if it will not."""
        earlier_endings = self.endings - 1 if self.over else self.endings
        return "Only this game's first ending counts." if earlier_endings > 0 else ""

    def view(self) -> PlayerView:
        """Return what the person sees on their turn, which is all that advice may use."""
        self._require_my_turn()
        observations, masks = self._games.look(self._games.all_rows)
        return PlayerView(observations=observations, masks=masks)

    def legal_actions(self) -> list[int]:
        """Return the person's legal actions: none when it is another's turn."""
        return legal_actions(self.state) if self.my_turn else []

    def act(self, action: int) -> None:
        """Play the person's action, or raise with the reason why it is illegal."""
        self._require_my_turn()
        action = whole_number("an action", action, 0, self.game.action_count - 1)
        if not is_legal(self.state, action):
            raise FourfoldError(self.game.moves().refusal(self.state, action))
        self.play(action)

    def reply(self) -> None:
        """Wait for the agent's action, and play it."""
        self.play(self.opponent.choose(self.states))

    def undo(self) -> None:
        """Go back to before the person's last action."""
        if not self.game.perfect_information:
            raise FourfoldError(f"{self.game.title} has no undo, since you would know tiles that are yet to come.")
        if not self.can_undo:
            raise FourfoldError("You have no move to take back yet.")
        while self.steps[-1].before["seat"] != self.seat:
            self.steps.pop()
        self._games.states[0] = self.steps.pop().before
        self.revision += 1
        self.opponent = self._new_opponent()  # A player cannot forget, and may still be thinking.

    def _require_my_turn(self) -> None:
        if not self.my_turn:
            raise FourfoldError("The game is over." if self.over else "It is not your turn.")

    def play(self, action: int) -> None:
        """Play a legal action for whoever is to act."""
        before = self.state
        self._games.play(self._games.all_rows, np.array([action], np.int64))
        words = self.narrator.step(before, action, self.state)
        self.steps.append(PlayedAction(before=before, action=action, words=words))
        self.revision += 1
        if self.over:
            self.endings += 1
            if self.endings == 1:
                self._setup.tally.flush(self._record())

    def _record(self) -> GameRecord:
        opponent = self._setup.opponents.name
        last = self.state
        return GameRecord(
            game=self.game,
            agents=tuple(HUMAN if seat == self.seat else opponent for seat in range(self.game.players)),
            actions=tuple(step.action for step in self.steps),
            positions=tuple(self.game.position(state) for state in self.states),
            end=ENDS[int(last["status"])],
            seat=int(last["seat"]),
            subject=self.seat,
        )


class Tally:
    """Counts a game once `write` has taken it. A game that could not be written waits for the next `flush`."""

    def __init__(self, record: AnyPath | None) -> None:
        self.counts = {"won": 0, "drawn": 0, "lost": 0}
        #: Why games are waiting, if any are.
        self.error = ""
        #: Called with each finished game.
        self.write: Callable[[GameRecord], None] = RecordWriter(record).write if record else lambda game: None
        self._lock = threading.Lock()
        self._waiting: list[GameRecord] = []

    def flush(self, *finished: GameRecord) -> None:
        with self._lock:
            self._waiting += finished
            while self._waiting:
                try:
                    self.write(self._waiting[0])
                except FourfoldError as error:
                    count = len(self._waiting)
                    games_are = "A game is" if count == 1 else f"{count} games are"
                    self.error = f"{games_are} not recorded: {error}"
                    return
                record = self._waiting.pop(0)
                self.counts[_persons_result(record)] += 1
            self.error = ""


def _persons_result(record: GameRecord) -> str:
    if record.end != "won":
        return "drawn"
    return "won" if record.seat == record.subject else "lost"
