"""The server, without a browser: what it tells, whom it answers, and its limits."""

import asyncio
import json
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import fourfold
from commands import COMMAND
from fourfold import FourfoldError
from fourfold.games.uno_quatro import notation
from fourfold.games.uno_quatro.layout import TILE_NAMES
from fourfold_lab.kits import KITS
from fourfold_lab.play.replay_list import ReplayList
from fourfold_lab.play.session import Setup
from paths import FIXTURES

pytest.importorskip("fastapi")
import httpx
from fastapi.testclient import TestClient

from fourfold_lab.play.web import routes, server

QUARTO, UNO = fourfold.game("quarto"), fourfold.game("uno-quatro")
TILE = re.compile(r"\b[RGYB][0-5][spm]?\b")
MOST_TRIES = 200


@pytest.fixture
def connect():
    """Return a function from a setup to a client of its application, in this process."""
    clients = []

    def client(setup):
        clients.append(TestClient(routes.play_app(setup), base_url="http://127.0.0.1:8044").__enter__())
        return clients[-1]

    yield client
    for each in clients:
        each.__exit__(None, None, None)


def new_game(client, seat=0):
    view = client.post("/api/games", json={"seat": seat}).json()
    return f"/api/games/{view.pop('key')}", view


def replied(client, path, revision):
    """Ask as the page does, until the agent has answered."""
    answers = (client.post(f"{path}/reply", json={"revision": revision}) for _ in range(MOST_TRIES))
    return next(answer for answer in answers if answer.json().get("revision") != revision)


def finished(client, path):
    """Get something that is null while the agent thinks."""
    answers = (client.get(path).json() for _ in range(MOST_TRIES))
    return next(answer for answer in answers if answer is not None)


@pytest.mark.slow
def test_no_answer_names_a_tile_that_the_person_has_not_seen(connect):
    rng, setup, records, told = np.random.default_rng(0), Setup(fourfold.game(UNO, players=3), "random", seed=0), [], ""
    setup.tally.write = records.append
    client = connect(setup)
    for number in range(12):
        path, view = new_game(client, number % 3)
        answers = [(0, json.dumps(view))]
        while not view["over"]:
            revision = {"revision": view["revision"]}
            asked = [client.post(f"{path}/act", json={**revision, "action": 48 if view["legal"] else 0})]
            if view["revision"] % 4 == 0:
                asked += [client.get(f"{path}/{what}", params=revision) for what in ("hint", "opinion")]
            answers += [(view["revision"], answer.text) for answer in asked]
            move = {"action": int(rng.choice(view["legal"]))} if view["legal"] else {}
            view = client.post(f"{path}/{'act' if move else 'reply'}", json=revision | move).json()
            answers.append((view["revision"], json.dumps(view)))
        seen = [set()]
        for position in map(notation.read, records[number].states()):
            tiles = [tile for group in (*position.trays, position.hands[number % 3]) for tile in group]
            seen.append(seen[-1] | {TILE_NAMES[tile] for tile in tiles})
        for revision, text in answers:
            assert set(TILE.findall(text)) <= seen[revision + 1]
        told += answers[-1][1]
    assert all(words in told for words in ("discarded a tile", "drew a tile", "from the next player", "from you"))


@pytest.mark.parametrize(
    "hands", [("R5,G4m,B0 0 place", "Y1,Y2,Y3 0 place"), ("R5,G4m 1 drawn:R5", "Y1,Y2 1 drawn:Y2")]
)
def test_other_hands_change_no_answer_analysis_included(connect, hands):
    answers = []
    for rest in hands:
        client = connect(Setup(UNO, "greedy", position=f"R0/R2/R4/-/-/-/- R1s,G0m,B4p/{rest}"))
        path, view = new_game(client)
        asked = [finished(client, f"{path}/{what}?revision=0") for what in ("hint", "opinion", "verdicts")]
        refused = client.post(f"{path}/act", json={"revision": 0, "action": 25}).json()
        answers.append([client.get("/api/setup").json(), view, asked, refused])
    assert answers[0] == answers[1]
    assert ("choices" in answers[0][2][1]) == ("place" in hands[0])


@pytest.mark.parametrize("kind", [RuntimeError, asyncio.CancelledError])
def test_a_failing_agent_does_not_show_its_hand_to_the_page(connect, capsys, kind):
    class Broken:
        def act(self, observations, action_masks):
            raise kind("out of ideas")

    client = connect(Setup(UNO, Broken()))
    path, view = new_game(client, 1)
    answer = replied(client, path, 0)
    assert answer.status_code == 502
    assert not TILE.search(answer.text)
    assert "out of ideas" in capsys.readouterr().err
    assert client.get(path).json() == view


def test_a_thinking_agent_holds_up_no_request_and_an_undo_cancels_its_move(connect):
    release, asked = threading.Event(), []

    class SlowAtFirst:
        def act(self, observations, action_masks):
            asked.append(threading.current_thread())
            assert len(asked) > 1 or release.wait(30)
            return action_masks.argmax(axis=1)

    client = connect(Setup(QUARTO, SlowAtFirst()))
    (slow, _), (other, _) = new_game(client), new_game(client, 1)
    given = client.post(f"{slow}/act", json={"revision": 0, "action": 16}).json()
    for _ in range(2):
        assert client.post(f"{slow}/reply", json={"revision": 1}).json() == given
    assert len(asked) == 1
    assert replied(client, other, 0).json()["revision"] == 1
    undone = client.post(f"{slow}/undo", json={}).json()
    release.set()
    asked[0].join()
    assert client.post(f"{slow}/reply", json={"revision": 1}).status_code == 409
    assert client.get(slow).json() == undone


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:9000", "origin": "http://localhost:9000"}, 200),
        ({"origin": "http://127.0.0.1:8044", "sec-fetch-site": "same-origin"}, 200),
        ({"host": "other.test"}, 403),
        ({"host": "localhost.other.test:8044", "origin": "http://localhost.other.test:8044"}, 403),
        ({"origin": "http://other.test"}, 403),
        ({"origin": "http://127.0.0.1:9000"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
    ],
)
def test_only_its_own_page_is_answered(connect, headers, status):
    client = connect(Setup(QUARTO, "random"))
    for answer in (client.get("/api/setup", headers=headers), client.post("/api/games", json={}, headers=headers)):
        assert answer.status_code == status
        assert "default-src 'self'" in answer.headers["content-security-policy"]


def test_bad_requests_are_refused_in_words_and_change_nothing(connect):
    client, as_json = connect(Setup(QUARTO, "random")), {"content-type": "application/json"}
    path, view = new_game(client)
    refusals = [
        (client.post("/api/games", json={"against": "os:getcwd"}), 400, "against"),
        (client.post("/api/games", json={"seat": 2}), 400, "from 0 to 1"),
        (client.post(f"{path}/act", json={"revision": 0, "action": True}), 400, "integer"),
        (client.post(f"{path}/act", json={"revision": 0, "action": -1}), 400, "from 0 to 31"),
        (client.post(f"{path}/act", json={"revision": 0, "action": 3}), 400, "nothing to place"),
        (client.post(f"{path}/act", json={"revision": 1, "action": 16}), 409, "moved on"),
        (client.post(f"{path}/act", content="{", headers=as_json), 400, "Malformed"),
        (client.post(f"{path}/act", content=b"\xff\xfe\xfd", headers=as_json), 400, ""),
        (client.post(f"{path}/act", content='{"revision": 0, "action": 16}'), 415, "JSON"),
        (client.post(f"{path}/act", content=" " * 1025, headers=as_json), 413, "1,024 bytes"),
        (client.post(f"{path}/act", content=iter([b" " * 600] * 2), headers=as_json), 413, "1,024 bytes"),
        (client.post(f"{path}/reply", json={"revision": 0}), 400, "not the agent's turn"),
        (client.post(f"{path}/undo", json={}), 400, "no move to take back"),
        (client.get("/api/games/unknown"), 404, "no longer open"),
        (client.get("/static/..%2Fserver.py"), 404, "Not Found"),
        (client.get("/docs"), 404, "Not Found"),
    ]
    for answer, status, words in refusals:
        assert answer.status_code == status
        assert words in answer.json()["error"]
    assert client.get(path).json() == view


def test_open_games_are_limited_and_only_finished_or_left_ones_make_room(connect, monkeypatch):
    monkeypatch.setattr(routes, "MAX_OPEN_GAMES", 2)
    client = connect(Setup(QUARTO, "random", position="135./..../..../.... 7"))
    (first, _), (second, _) = new_game(client), new_game(client)
    assert client.post("/api/games", json={}).status_code == 429
    assert client.post(f"{second}/act", json={"revision": 0, "action": 3}).json()["over"]
    third, _ = new_game(client)
    assert [client.get(path).status_code for path in (first, second, third)] == [200, 404, 200]
    client.delete(third)
    fourth, _ = new_game(client)
    monkeypatch.setattr(routes, "IDLE_SECONDS", 0)
    new_game(client)
    assert [client.get(path).status_code for path in (first, fourth)] == [404, 200]


def test_every_static_file_is_served_and_names_no_other_site(connect):
    client = connect(Setup(QUARTO, "random"))
    pages = [file for kit in KITS.values() if kit.page for file in kit.page.iterdir() if file.suffix in (".js", ".css")]
    for file in (*Path(server.__file__).with_name("static").iterdir(), *pages):
        text = client.get(f"/static/{file.name}").raise_for_status().text
        assert set(re.findall(r"https?://[^/]+", text)) <= {"http://www.w3.org"}  # SVG's namespace.
        assert "innerHTML" not in text
    assert client.get("/static/main.js").headers["content-type"].startswith("text/javascript")


def declared_keys(script, *type_names):
    """Return the properties that a script's JSDoc comments give to these types."""
    keys = set()
    for name in type_names:
        comment = re.search(rf"@typedef {{object}} {name}\n(.*?)\*/", script.read_text("utf-8"), re.DOTALL)[1]
        keys.update(re.findall(r"@property \{.*\} (\w+)", comment))
    return keys


@pytest.mark.parametrize(("game", "number"), [(QUARTO, 1), (UNO, 3)], ids=["quarto", "uno-quatro"])
def test_the_answers_have_the_keys_that_the_browsers_types_declare(connect, game, number):
    messages = Path(server.__file__).with_name("static") / "messages.js"
    client = connect(Setup(game, "random"))
    path, view = new_game(client)
    opinion = finished(client, f"{path}/opinion?revision=0")
    assert set(client.get("/api/setup").json()) == declared_keys(messages, "PlaySetup")
    assert set(view) == declared_keys(messages, "Frame", "Progress")
    assert set(view["scene"]) == declared_keys(KITS[game.name].page / f"{game.name}.js", "Scene")
    assert set(client.get(f"{path}/hint?revision=0").json()) == declared_keys(messages, "Hint")
    assert set(opinion) == declared_keys(messages, "Opinion")
    assert set(opinion["choices"][0]) == declared_keys(messages, "Choice")

    app = routes.replay_app(ReplayList(FIXTURES / "record-v1.jsonl"))
    with TestClient(app, base_url="http://127.0.0.1:8044") as client:
        setup = client.get("/api/setup").json()
        replay = client.get(f"/api/replays/{number}").json()
        review = client.get(f"/api/replays/{number}/mistakes").json()
    assert set(setup) == declared_keys(messages, "ReplaySetup")
    assert set(setup["games"][0]) == declared_keys(messages, "ListedGame")
    assert set(replay) == declared_keys(messages, "Replay")
    assert set(replay["frames"][0]) == declared_keys(messages, "Frame", "Telling")
    assert set(review) == declared_keys(messages, "Review")


def test_it_listens_on_loopback_and_names_a_taken_port(monkeypatch):
    with server.listen(0) as taken:
        host, port = taken.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(FourfoldError, match=f"port {port}.*--port"):
            server.listen(port)
        monkeypatch.setattr(server, "DEFAULT_PORT", port)
        with server.listen(None) as other:
            assert other.getsockname()[1] != port


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_serves_records_and_stops_on_ctrl_c(tmp_path):
    flags = ["--web", "--port", "0", "--position", "135./..../..../.... 7", "--record", str(tmp_path / "g.jsonl")]
    command = [*COMMAND, "play", "quarto", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                path, _ = new_game(client)
                assert client.post(f"{path}/act", json={"revision": 0, "action": 3}).json()["winner"] == 0
            process.send_signal(signal.SIGINT)
            assert (process.wait(30), process.stderr.read()) == (0, "")
        finally:
            process.kill()
    assert json.loads((tmp_path / "g.jsonl").read_text())["agents"] == ["human", "careful"]
