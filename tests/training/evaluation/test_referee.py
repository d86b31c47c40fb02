"""Entrants that fail, under `--on-fault forfeit` and `--move-time`."""

import contextlib
import json
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from commands import COMMAND, assert_refused, run_here
from fourfold import FourfoldError
from fourfold_lab import evaluate, tournament
from fourfold_lab.evaluation import entrants
from fourfold_lab.evaluation.records import read_records
from fourfold_lab.views.results import sections_of
from worker_jobs import wait_until

PLAYER = """import ctypes, os, random, subprocess, sys, time
class make:
    def __init__(self, game, seed): self.random = random.Random(seed)
    def choose(self, observation, action_mask):
        {}
        return self.random.choice(action_mask.nonzero()[0].tolist())
"""
PLUG_IN = """import time
class Dozing:
    def __init__(self, seconds): self.seconds = seconds
    def act(self, observations, masks):
        time.sleep(self.seconds)
        return masks.argmax(axis=1)
def load(name, game, seed, options):
    return Dozing(int(name[-1])) if name.startswith("greedy") else None
"""
STARTS_PROCESSES = """import multiprocessing, os, subprocess, sys
class Agent:
    def act(self, observations, masks):
        subprocess.run([sys.executable, os.path.join(os.path.dirname(__file__), "engine.py")], check=True)
        sleeper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(99)"])
        sleeper.terminate()
        sleeper.wait(9)
        helper = multiprocessing.Process(target=os.getpid)
        helper.start()
        helper.join()
        assert helper.exitcode == 0
        return masks.argmax(axis=1)
"""
KILLED = "exit code 9" if sys.platform == "win32" else "signal SIGKILL"
#: Each entrant's slip, and the kind of fault that it is.
FAULTS = {
    "syntax": ("def", "load"),
    "raises": ("1 / 0", "error"),
    "exits": ("sys.exit(1)", "error"),
    "illegal": ("return 99", "illegal"),
    "mumbles": ("return 'no idea'", "illegal"),
    "prints": ("print('x' * 99999); 1 / 0", "error"),
}


@pytest.fixture
def entrant(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, line="pass", folder="class"):
        (tmp_path / folder / name).mkdir(parents=True)
        (tmp_path / folder / name / "agent.py").write_text(PLAYER.format(line))
        return f"{folder}/{name}/agent.py:make"

    return write


@pytest.mark.slow
def test_a_field_plays_on_and_the_sound_ones_games_are_unchanged(entrant, tmp_path):
    before = set(psutil.Process().children(recursive=True))
    for name, (line, _) in FAULTS.items():
        entrant(name, line)
    for name in ("alice", "zoe"):
        entrant(name)
        entrant(name, folder="sound")
    flags = "--game", "quarto", "--on-fault", "forfeit", "--games", 6, "--json"
    done = run_here("tournament", "class/*/agent.py:make", *flags, "--record", "games", "--report", "field.html")
    assert (done.returncode, "xxx" in done.stderr) == (0, False)
    field = json.loads(done.stdout)
    faults = {fault["agent"]: fault for fault in field["faults"]}
    assert {name: fault["kind"] for name, fault in faults.items()} == {name: kind for name, (_, kind) in FAULTS.items()}
    assert sorted(field["failed"]) == sorted(FAULTS)
    assert {rating["agent"] for rating in field["ratings"]} == {"alice", "zoe"} == field["move_seconds"].keys()
    forfeits = sum(match["forfeits"] + match["opponent_forfeits"] for match in field["results"])
    assert forfeits == sum(fault["games"] for fault in faults.values())
    assert forfeits == sum(record.fault is not None for record in read_records("games"))
    for name in ("syntax", "raises"):
        assert f"{Path(name, 'agent.py')}, line 5" in faults[name]["message"]
    assert 0 < field["move_seconds"]["alice"] < 1
    assert "ZeroDivisionError" in (tmp_path / "field.html").read_text("utf-8")
    assert "forfeit" in run_here("replay", "games", "--list").stdout
    assert set(psutil.Process().children(recursive=True)) <= before

    (alone,) = json.loads(run_here("tournament", "sound/*/agent.py:make", *flags).stdout)["results"]
    (among,) = (each for each in field["results"] if (each["agent"], each["opponent"]) == ("alice", "zoe"))
    assert among == alone


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "kind", "cause", "replayed"),
    [
        ("os._exit(3)", "died", "ended its process with exit code 3", "ended its process"),
        ("os.kill(os.getpid(), 9)", "died", f"ended its process with {KILLED}", "ended its process"),
        ("sum(range(10**18))", "timeout", "took more than 0.5 s", "ran out of time"),
    ],
)
def test_a_death_or_a_timeout_is_told_whole_and_costs_one_game(entrant, line, kind, cause, replayed):
    name = entrant("once", f"if not os.path.exists('done'): open('done', 'w'); {line}")
    result = evaluate(name, "quarto", "random", 4, on_fault="forfeit", move_time=0.5, record="games")
    lost, *others = read_records("games")
    where = f"in its choose method, in position {lost.positions[-2]!r}, in game 1 of {name} against random"
    assert result.faults == ((name, kind, 1, f"agent {name} {cause} {where}"),)
    assert (lost.fault.kind, lost.fault.message) == (kind, result.faults[0].message)
    assert [record.fault for record in others] == [None] * 3
    assert result.move_seconds[name] < 0.5 / 20  # Its other moves are about a dozen.
    assert replayed in run_here("replay", "games", "--list").stdout


@pytest.mark.parametrize("players", [2, 3])
def test_a_fault_costs_one_game_and_a_hopeless_entrant_is_given_up(entrant, tmp_path, players):
    count = "make.n = getattr(make, 'n', 0) + 1; assert make.n != 2"
    once, always = entrant("once", count), entrant("always", "open('asked', 'a').write('x'); 1 / 0")
    result = evaluate(once, "uno-quatro", ["random", always], games=12, on_fault="forfeit", players=players)
    assert result.results[0].forfeits == 1
    assert (tmp_path / "asked").read_text() == "xxxxx"
    assert (result.results[1].games, result.results[1].opponent_forfeits, result.failed) == (5, 5, (always,))
    assert "ZeroDivisionError" in str(result)
    assert str(result).startswith(f"{once} † in ")
    assert [always in text and "match was ended" in text for text in result.warnings] == [True]


@pytest.mark.slow
def test_a_flaky_entrant_plays_on_and_its_fault_names_the_true_position(entrant, tmp_path):
    entrant("flaky", "make.n = getattr(make, 'n', 0) + 1; assert not 300 <= make.n < 303")
    result = evaluate("random", "uno-quatro", "class/*/agent.py:make", games=80, on_fault="forfeit", record="games")
    ((name, _, games, message),) = result.faults
    assert (name, games, result.warnings) == ("flaky", 3, ())
    lost = next(record for record in read_records("games") if record.end == "forfeited")
    assert lost.positions[-2] in message


def test_our_own_agents_are_not_on_the_clock():
    assert not evaluate("pretrained", "quarto", "greedy", games=2, move_time=1e-9, on_fault="forfeit").faults


def test_a_plug_in_plays_and_is_on_the_clock_even_if_it_is_named_like_a_baseline(tmp_path, monkeypatch):
    (tmp_path / "dozing.py").write_text(PLUG_IN)
    (tmp_path / "dozing-1.dist-info").mkdir()
    (tmp_path / "dozing-1.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: dozing\nVersion: 1\n")
    (tmp_path / "dozing-1.dist-info/entry_points.txt").write_text("[fourfold.agents]\ndozing = dozing:load\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert evaluate("greedy0", "quarto", "random", 4).results[0].games == 4
    with pytest.raises(FourfoldError, match=r"greedy9 took more than 0\.1 s in its act method"):
        evaluate("greedy9", "quarto", "random", 2, move_time=0.1)


def test_a_failed_entrant_changes_no_rating(entrant):
    field = ["random", "greedy", "careful"]
    without = tournament(field, "uno-quatro", 100, on_fault="forfeit")
    among = tournament([broken := entrant("broken", "def"), *field], "uno-quatro", 100, on_fault="forfeit")
    assert among.ratings == without.ratings
    assert among.cross_table == without.cross_table
    assert among.failed == (broken,)
    assert "opponent's forfeits" not in str(without)


def test_faults_and_missing_folders_stand_by_the_ratings_in_every_view(entrant, tmp_path):
    entrant("erik", "make.n = getattr(make, 'n', 0) + 1; assert make.n != 2")
    entrant("gus", "def")
    entrant("hana", "1 / 0")
    (tmp_path / "class/ivan").mkdir()
    field = tournament(["class/*/agent.py:make", "random"], "quarto", 8, on_fault="forfeit")
    assert field.to_json()["missing"] == [{"folder": str(Path("class/ivan")), "file": "agent.py"}]
    assert [text.partition(": ")[2] for text in field.warnings] == ["gus, hana."]

    tables = {section.heading: section.table for section in sections_of(field)}
    assert list(tables)[:6] == ["Ratings in quarto-v0", "Missing", "Failed", "Faults", "Cross table", "Matches"]
    assert {row[0] for row in tables["Ratings in quarto-v0"].rows} == {"erik †", "random"}
    assert set(tables["Cross table"].header) == {"agent", "erik †", "random"}
    for view in (str(field), field._repr_html_()):
        assert view.index("erik †") < view.index("† marks") < view.index("ivan") < view.index("Cross table")


def test_outlasting_a_broken_entrant_earns_no_rating(entrant):
    late = entrant("late", "assert action_mask.sum() > 11")
    field = tournament([entrant("early", "1 / 0"), late, "random", "careful"], "quarto", 10, on_fault="forfeit")
    assert [rating.agent for rating in field.ratings] == ["careful", "random"]


def test_an_entrant_that_often_fails_plays_every_game_and_both_sides_forfeits_are_shown(entrant):
    names = [entrant(name, "assert self.random.random() > 0.1") for name in "ab"]
    field = tournament(names, "quarto", 100, on_fault="forfeit")
    ((_, match),) = field.matches
    assert (match.games, field.failed, field.warnings) == (100, (), ())
    assert [match.forfeits, match.opponent_forfeits] == [fault.games for fault in field.faults]
    assert "opponent's forfeits" in str(field)


@pytest.mark.parametrize("settings", [{}, {"on_fault": "forfeit"}], ids=["player", "refereed"])
def test_no_hidden_hand_is_dealt_twice(entrant, settings):
    result = evaluate(entrant("a"), "uno-quatro", "random,greedy", 20, record="games", **settings)
    assert len({record.positions[0] for record in read_records("games")}) == 40
    assert [match.fresh_deals for match in result.results] == [True, True]
    assert "a deal for each game" in str(result)


def test_positions_are_no_fresh_deals(entrant):
    result = evaluate(
        entrant("a"), "uno-quatro", "random", 2, positions=["R0/-/G2s/-/-/-/- R4,G1,B0/Y0s,Y3,B1 1 place"]
    )
    assert not result.results[0].fresh_deals


def test_a_module_in_a_package_is_imported_from_the_packages_root(entrant, tmp_path):
    entrant("agent", folder=".")
    (tmp_path / "agent/__init__.py").touch()
    assert evaluate("agent.agent:make", "quarto", "random", 2, on_fault="forfeit").faults == ()


def test_entrants_of_one_name_have_an_account_each():
    class Same:
        def __init__(self, divisor):
            self.divisor = divisor

        def choose(self, observation, action_mask):
            return int(action_mask.argmax()) // self.divisor

    assert evaluate(Same(1), "quarto", Same(0), 6, on_fault="forfeit").failed == ("Same #2",)


def test_our_own_agents_play_as_they_do_without_a_referee():
    refereed = evaluate("greedy", "quarto", "random", 600, on_fault="forfeit")
    assert refereed.results == evaluate("greedy", "quarto", "random", 600).results


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_an_entrants_open_files_are_closed_at_the_end(entrant, tmp_path, workers):
    name = entrant("a", "make.log = getattr(make, 'log', None) or open('log', 'a'); make.log.write('x')")
    evaluate(name, "quarto", "random", 2, on_fault="forfeit", workers=workers)
    assert (tmp_path / "log").read_text().startswith("x")


def test_players_share_their_openings_where_nothing_is_hidden(entrant):
    evaluate(entrant("a"), "quarto", "random", 20, record="games")
    assert len({record.positions[5] for record in read_records("games")}) == 10


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{"move_time": 30}, {"workers": 2}], ids=str)
def test_an_entrant_starts_processes_as_any_script_does(tmp_path, settings):
    (tmp_path / "sibling.py").write_text("")
    (tmp_path / "engine.py").write_text("import sibling")
    (tmp_path / "agent.py").write_text(STARTS_PROCESSES)
    assert evaluate(f"{tmp_path}/agent.py:Agent", "quarto", "random", 2, **settings).results[0].games == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs sessions")
def test_a_process_that_an_entrant_detached_ends_too(entrant, tmp_path):
    start = "subprocess.Popen(['sleep', '99'], start_new_session=True)"
    name = entrant("a", f"os.path.exists('pid') or open('pid', 'w').write(str({start}.pid))")
    evaluate(name, "quarto", "random", 2, on_fault="forfeit")
    with contextlib.suppress(psutil.NoSuchProcess):
        detached = psutil.Process(int((tmp_path / "pid").read_text()))
        wait_until(lambda: detached.status() == psutil.STATUS_ZOMBIE, 5)


@pytest.mark.slow
def test_an_entrant_outlives_the_thread_of_another_evaluation(entrant):
    quick, slow = entrant("quick"), entrant("slow", "time.sleep(0.05)")

    def play(name, games):
        with ThreadPoolExecutor(1) as own_thread:
            return own_thread.submit(evaluate, name, "quarto", "random", games, on_fault="forfeit").result()

    with ThreadPoolExecutor(2) as threads:
        assert [result.faults for result in threads.map(play, (quick, slow), (2, 10))] == [(), ()]


@pytest.mark.slow
def test_a_player_finds_the_games_methods_loaded(entrant):
    before = "import fourfold; game = fourfold.game('quarto'); loaded = set(sys.modules)"
    uses = "game.show(observation); game.encode(observation[None], 'lookahead'); game.states_from(observation[None])"
    name = entrant("a", f"{before}; {uses}; assert set(sys.modules) == loaded, set(sys.modules) - loaded")
    assert not evaluate(name, "quarto", "random", 2, move_time=5).faults


def test_without_forfeits_a_fault_is_an_error_as_ever(entrant):
    assert_refused(run_here("eval", entrant("a", "1 / 0"), "--game", "quarto"), "ZeroDivisionError")
    assert_refused(
        run_here("eval", entrant("b", "time.sleep(9)"), "--game", "quarto", "--move-time", 0.1), "more than 0.1 s"
    )
    assert_refused(run_here("eval", "carefull", "--game", "quarto", "--on-fault", "forfeit"), "Did you mean")
    for flag, value in (("--on-fault", "lose"), ("--move-time", 0), ("--move-time", "nan")):
        assert_refused(run_here("eval", "random", "--game", "quarto", flag, value), flag[2:].replace("-", "_"))


def test_a_missing_or_damaged_file_is_a_fault_of_loading(tmp_path):
    (tmp_path / "cut.zip").write_bytes(b"PK")
    field = tournament([tmp_path / "cut.zip", f"{tmp_path}/none.py:make", "random"], "quarto", 2, on_fault="forfeit")
    assert [fault.kind for fault in field.faults] == ["load"] * 2
    assert (field.ratings, len(field.failed)) == ((), 2)
    assert "Nobody is rated" in str(field)


@pytest.mark.slow
def test_starting_and_compiling_have_a_limit_of_their_own(entrant, tmp_path, monkeypatch):
    name = entrant(
        "slow",
        "self.f = getattr(self, 'f', None) or __import__('numba').njit(lambda x: x.argmax()); self.f(observation)",
    )
    with (tmp_path / "class/slow/agent.py").open("a") as file:
        file.write("time.sleep(1)")
    assert not evaluate(name, "quarto", "random", games=2, move_time=0.25).faults
    dawdler = entrant("dawdler")
    with (tmp_path / "class/dawdler/agent.py").open("a") as file:
        file.write("    def start(self, seat): time.sleep(0.5)")
    assert not evaluate(dawdler, "quarto", "random", games=2, move_time=0.25).faults
    with pytest.raises(FourfoldError, match=r"more than 0\.25 s"):
        evaluate(dawdler, "quarto", "random", games=4, move_time=0.25)
    monkeypatch.setattr(entrants, "START_SECONDS", 0.5)
    with pytest.raises(FourfoldError, match=r"more than 0\.5 s"):
        evaluate(name, "quarto", "random", games=2, move_time=9)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(("stop", "workers"), [("SIGINT", 1), ("SIGTERM", 2), ("SIGHUP", 1), ("SIGKILL", 2)])
def test_a_signal_loses_no_finished_game_and_no_process_outlives_the_command(entrant, tmp_path, stop, workers):
    name = entrant("stuck", "if make.games > 7: subprocess.Popen(['sleep', '99']); open('thinking', 'w'); 9**9**9")
    with (tmp_path / "class/stuck/agent.py").open("a") as file:
        file.write("    games = 0\n    def start(self, seat): make.games += 1")
    flags = ["--game", "quarto", "--move-time", "99", "--workers", str(workers), "--record", "games", "--json"]
    command = subprocess.Popen(
        [*COMMAND, "eval", name, "--against", "random", *flags], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    while not ((tmp_path / "thinking").exists() and (tmp_path / "games").read_text().count("\n") == 7):
        assert command.poll() is None
        time.sleep(0.05)
    children = psutil.Process(command.pid).children(recursive=True)
    command.send_signal(getattr(signal, stop))
    printed, said = command.communicate(timeout=30)
    assert len(read_records("games")) == 7
    assert not [each for each in psutil.wait_procs(children, 5)[1] if each.status() != psutil.STATUS_ZOMBIE]
    if stop in ("SIGINT", "SIGTERM"):
        assert (command.returncode, json.loads(printed)["results"][0]["games"]) == (130, 7)
        assert name in said.decode()
