"""The replay page's API. It shows every hand, as the record does, and reads no file but the one it was given."""

from __future__ import annotations

import threading
from typing import Any

from fastapi import FastAPI, Response

from fourfold_lab.play.animation import gif
from fourfold_lab.play.replays import ReplayList, Window
from fourfold_lab.play.web.server import new_app

_SOLVER_SLICE_SECONDS, _GIF_REVIEW_SECONDS = 1.0, 10.0


def replay_app(listed: ReplayList) -> FastAPI:
    app, drawing = new_app(), threading.Lock()

    def entries(window: Window) -> list[dict[str, Any]]:
        return [
            {"number": number, "summary": listed.summary(record), "loss": listed.is_loss(record)}
            for number, record in window.records.items()
        ]

    @app.get("/api/setup")
    def describe() -> dict[str, Any]:
        return {
            "mode": "replay",
            "file": listed.path.name,
            "start": listed.start,
            "losses_only": listed.losses_only,
            "games": entries(listed.chosen),
            "losses": entries(listed.losses),
            "headings": {"games": listed.heading(listed.chosen), "losses": listed.heading(listed.losses)},
        }

    @app.get("/api/replays/{number}")
    def show(number: int) -> dict[str, Any]:
        replay = listed.open(number, web=True)
        return {
            "game": replay.game.name,
            "title": replay.game.title,
            "solved": replay.game.perfect_information,
            "agents": replay.record.agents,
            "frames": [replay.frame(step) for step in range(replay.last + 1)],
        }

    @app.get("/api/replays/{number}/mistakes")
    def mistakes(number: int) -> dict[str, Any]:
        """Give what the solver has so far; the page asks again while steps are unjudged."""
        review = listed.open(number, web=True).review(_SOLVER_SLICE_SECONDS)
        return {"mistakes": dict(review.mistakes), "unjudged": review.unjudged}

    @app.get("/api/replays/{number}/gif")
    def export(number: int) -> Response:
        replay = listed.open(number, web=True)
        with drawing:  # pygame's fonts are not for several threads.
            return Response(gif(replay, replay.review(_GIF_REVIEW_SECONDS)), media_type="image/gif")

    return app
