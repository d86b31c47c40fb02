"""The APIs of the play page and of the replay page. static/messages.js declares their answers for the browser."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any, Literal

from fastapi import FastAPI, HTTPException, Response
from pydantic import BaseModel, ConfigDict

from fourfold.core.errors import FourfoldError
from fourfold_lab.play.advice import PlayerView
from fourfold_lab.play.gif import draw_gif
from fourfold_lab.play.narration import variant
from fourfold_lab.play.opponent import show_ending
from fourfold_lab.play.replay_list import ReplayList, Window
from fourfold_lab.play.session import Session, Setup, Tally
from fourfold_lab.play.web.server import new_app
from fourfold_lab.play.web.thinking import Thought, run_aside

MAX_OPEN_GAMES = 64
#: When all places are taken, a game that was left for this long makes room.
IDLE_SECONDS = 30 * 60
_SOLVER_SLICE_SECONDS = 1.0
_GIF_REVIEW_SECONDS = 10.0

Json = dict[str, Any]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class NewGame(_Body):
    seat: int | None = None


class AtRevision(_Body):
    revision: int


class Move(AtRevision):
    action: int


@dataclass
class _OpenGame:
    session: Session
    #: A reading of `time.monotonic`.
    last_used: float
    #: The agent's latest work of each kind.
    thoughts: dict[str, Thought] = field(default_factory=dict)

    def think(self, kind: Literal["reply", "opinion"], work: Callable[[], object]) -> Thought:
        """Begin some work on the present position, unless an earlier request has."""
        thought = self.thoughts.get(kind)
        if thought is None or thought.revision != self.session.revision or thought.has_failed:
            thought = self.thoughts[kind] = Thought(work, self.session.revision)
        return thought

    def show_agent_any_ending(self) -> None:
        if self.session.over:
            run_aside(partial(show_ending, self.session.opponent, self.session.states))


class OpenGames:
    """Games by a key that cannot be guessed."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._lock = threading.Lock()
        self._open: dict[str, _OpenGame] = {}

    def open(self, seat: int | None) -> str:
        with self._lock:
            session = self._setup.deal(seat)
            if len(self._open) >= MAX_OPEN_GAMES:
                self._make_room()
            key = secrets.token_urlsafe(16)
            self._open[key] = _OpenGame(session=session, last_used=time.monotonic())
            return key

    def _make_room(self) -> None:
        """Of the games that are finished or idle, drop the one that was used longest ago."""
        idle_since = time.monotonic() - IDLE_SECONDS
        spare = [key for key, game in self._open.items() if game.session.over or game.last_used <= idle_since]
        if not spare:
            raise HTTPException(429, f"{MAX_OPEN_GAMES} games are under way. Finish one or restart the server.")
        oldest = min(spare, key=lambda key: self._open[key].last_used)
        del self._open[oldest]

    @contextmanager
    def hold(self, key: str, revision: int | None = None, *, leaving: bool = False) -> Iterator[_OpenGame]:
        """Lock a game. An old `revision` is refused; for an undo or a new game (`leaving`), only once it has ended."""
        with self._lock:
            if key not in self._open:
                raise HTTPException(404, "This game is no longer open. Start a new one.")
            game = self._open[key]
            game.last_used = time.monotonic()
        session = game.session
        with session.lock:
            outdated = revision is not None and revision != session.revision
            if outdated and (session.over or not leaving):
                raise HTTPException(409, "The game has moved on.")
            yield game

    def close(self, key: str, revision: int | None) -> None:
        if key in self._open:
            with self.hold(key, revision, leaving=True) as game, self._lock:
                game.session.revision += 1  # A request that is waiting for the game's lock is now outdated.
                self._open.pop(key, None)


def _view(session: Session, tally: Tally) -> Json:
    if session.steps:
        last = session.steps[-1]
        view = session.narrator.frame(session.state, before=last.before, action=last.action)
    else:
        view = session.narrator.frame(session.state)
    if session.my_turn:
        view["status"] = session.game.moves().task(session.state)
    return view | {
        "legal": session.legal_actions(),
        "revision": session.revision,
        "can_undo": session.can_undo,
        "notice": session.notice,
        "tally": dict(tally.counts),
        "record_error": tally.error,
        "log": [{"mine": bool(step.before["seat"] == session.seat), "words": step.words} for step in session.steps],
    }


def play_app(setup: Setup) -> FastAPI:
    """The rules and all hidden tiles stay here. The page gets only the person's own view."""
    app = new_app()
    games = OpenGames(setup)
    game = setup.game
    tally = setup.tally

    def player_view(key: str, revision: int) -> PlayerView:
        with games.hold(key, revision) as held:
            return held.session.view()

    @app.get("/api/setup")
    def describe() -> Json:
        return {
            "mode": "play",
            "game": game.name,
            "title": game.title,
            "variant": variant(game),
            "players": game.players,
            "opponent": setup.opponents.name,
            "label": setup.opponents.label,
            "seat": setup.seat,
            "solved": game.perfect_information,
        }

    @app.post("/api/games")
    def start(body: NewGame) -> Json:
        key = games.open(body.seat)
        return {"key": key, **show(key)}

    @app.get("/api/games/{key}")
    def show(key: str) -> Json:
        with games.hold(key) as held:
            return _view(held.session, tally)

    @app.delete("/api/games/{key}")
    def close(key: str, revision: int | None = None) -> Json:
        games.close(key, revision)
        return {}

    @app.post("/api/games/{key}/act")
    def act(key: str, body: Move) -> Json:
        with games.hold(key, body.revision) as held:
            held.session.act(body.action)
            held.show_agent_any_ending()
            return _view(held.session, tally)

    @app.post("/api/games/{key}/reply")
    def reply(key: str, body: AtRevision) -> Json:
        """Play the agent's action, if it comes soon. Only a request plays it, so no game ends unseen."""
        with games.hold(key, body.revision) as held:
            session = held.session
            if not session.agents_turn:
                raise FourfoldError("It is not the agent's turn.")
            thought = held.think("reply", partial(session.opponent.choose, session.states))
        action = thought.answer()
        with games.hold(key, body.revision):
            if action is not None:
                session.play(action)
                held.show_agent_any_ending()
            return _view(session, tally)

    @app.post("/api/games/{key}/undo")
    def undo(key: str, body: _Body, revision: int | None = None) -> Json:
        with games.hold(key, revision, leaving=True) as held:
            held.session.undo()
            return _view(held.session, tally)

    @app.post("/api/record")
    def record(body: _Body) -> Json:
        """Try again to record the games that could not be written."""
        tally.flush()
        return {}

    @app.get("/api/games/{key}/hint")
    def hint(key: str, revision: int) -> Json:
        return asdict(setup.adviser.hint(player_view(key, revision)))

    @app.get("/api/games/{key}/opinion")
    def opinion(key: str, revision: int) -> Json | None:
        """Give null while the agent thinks; the page asks again."""
        with games.hold(key, revision) as held:
            thought = held.think("opinion", partial(setup.adviser.opinion, held.session.view()))
        found = thought.answer()
        return None if found is None else asdict(found)

    @app.get("/api/games/{key}/verdicts")
    def verdicts(key: str, revision: int) -> Json:
        """Give what the solver has so far; the page asks again while any is null."""
        return {"verdicts": setup.adviser.verdicts(player_view(key, revision), _SOLVER_SLICE_SECONDS)}

    return app


def replay_app(listed: ReplayList, step: int = 0) -> FastAPI:
    """The page is shown every hand, as the record has them. No file is read but the one that was given."""
    app = new_app()
    drawing = threading.Lock()

    def entries(window: Window) -> list[Json]:
        return [
            {"number": number, "summary": listed.summary(record), "loss": listed.is_loss(record)}
            for number, record in window.records.items()
        ]

    @app.get("/api/setup")
    def describe() -> Json:
        return {
            "mode": "replay",
            "file": listed.path.name,
            "start": listed.start,
            "step": step,
            "losses_only": listed.losses_only,
            "games": entries(listed.chosen),
            "losses": entries(listed.losses),
            "headings": {"games": listed.heading(listed.chosen), "losses": listed.heading(listed.losses)},
        }

    @app.get("/api/replays/{number}")
    def show(number: int) -> Json:
        replay = listed.open(number, web=True)
        return {
            "game": replay.game.name,
            "title": replay.game.title,
            "solved": replay.game.perfect_information,
            "agents": replay.record.agents,
            "frames": [replay.frame(step) for step in range(replay.last + 1)],
        }

    @app.get("/api/replays/{number}/mistakes")
    def mistakes(number: int) -> Json:
        """Give what the solver has so far; the page asks again while steps are unjudged."""
        replay = listed.open(number, web=True)
        return asdict(replay.review(_SOLVER_SLICE_SECONDS))

    @app.get("/api/replays/{number}/gif")
    def export(number: int) -> Response:
        with drawing:  # pygame's fonts are not for several threads.
            gif = draw_gif(listed.open(number, web=True), _GIF_REVIEW_SECONDS)
        return Response(gif, media_type="image/gif")

    return app
