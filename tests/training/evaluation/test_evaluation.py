import html
import json
import subprocess
import sys
import tracemalloc
from collections import Counter

import gymnasium
import numpy as np
import pytest

import fourfold
from commands import assert_refused, run_here
from fourfold.core.errors import AgentError, FourfoldError
from fourfold_lab import evaluate, tournament
from fourfold_lab.evaluation.records import read_records, scan_records
from fourfold_lab.evaluation.statistics import mean_interval
from fourfold_lab.views.results import sections_of

POSITIONS = {
    "quarto": ["..02/..e6/d.../.... 1", "6..a/..../.0.b/.... -", "..../..../..../.... -"],
    "uno-quatro": [f"R0/-/G2s/-/-/-/- R4,G1,{tile}/Y0s,Y3,B1 1 place" for tile in ("B0", "B3", "B5")],
}
AGENTS = """
import numpy as np

class First:
    def __init__(self, game, seed):
        pass

    def act(self, observations, masks):
        return masks.argmax(axis=1)

class Masked(First):
    def act(self, observations, masks):
        return masks.argmin(axis=1)

class Raises(First):
    def act(self, observations, masks):
        raise KeyError("no such weight")

class Floats(First):
    def act(self, observations, masks):
        return masks.argmax(axis=1) * 1.0

class Cheats(First):
    def act(self, observations, masks):
        actions = masks.argmin(axis=1)
        masks[:] = True
        return actions

class Talks(First):
    def act(self, observations, masks):
        print("thinking")
        return masks.argmax(axis=1)

def broken(game, seed):
    raise RuntimeError("out of tea")
"""


class First:
    def act(self, observations, masks):
        return masks.argmax(axis=1)


@pytest.fixture
def own_agents(tmp_path, monkeypatch):
    (tmp_path / "my_eval_agents.py").write_text(AGENTS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


@pytest.mark.parametrize("players", [2, 3, 4])
def test_json_counts_add_up(players):
    """The turns are limited so that some games are drawn, since a draw is worth less with more players."""
    result = run_here(*f"eval greedy --game uno_quatro --players {players} --max-turns 14 --games 301 --json".split())
    document = json.loads(result.stdout)
    assert (document["game"], document["version"], document["options"]["players"]) == ("uno-quatro", 0, players)
    assert (document["agent"], document["seed"]) == ("greedy", 0)
    assert [each["opponent"] for each in document["results"]] == ["random", "greedy", "careful"]
    for each in document["results"]:
        assert each["wins"] + each["draws"] + each["losses"] == each["games"] == {2: 302, 3: 303, 4: 304}[players]
        for part in (each, *each["by_seat"]):
            assert part["draws"] > 0
            assert part["score"] == pytest.approx((part["wins"] + part["draws"] / players) / part["games"])
        assert each["interval"][0] < each["score"] < each["interval"][1]
        assert [seat["games"] for seat in each["by_seat"]] == [each["games"] // players] * players
        assert sum(seat["wins"] for seat in each["by_seat"]) == each["wins"]
        assert (each["forfeits"], each["truncated"]) == (0, each["draws"])


@pytest.mark.parametrize(("game", "options"), [("quarto", {}), ("uno-quatro", {"players": 3})])
def test_one_deterministic_agent_in_all_seats_scores_the_even_share_on_varied_games(game, options):
    """Rotated seats replay one game for each deal, and that counts as one distinct game."""
    players = options.get("players", 2)
    result = evaluate(First(), game, First(), games=600, **options).results[0]
    assert result.score == pytest.approx(1 / players)
    assert 0.98 * 600 / players <= result.distinct_games <= 600 / players


def test_seats_rotate_on_the_same_deals_and_quarto_openings_stop_at_two_placed(tmp_path):
    evaluate("greedy", "uno-quatro", "random,greedy", games=12, players=3, record=tmp_path / "uno.jsonl")
    seats_by_deal = {}
    for record in read_records(tmp_path / "uno.jsonl"):
        seats_by_deal.setdefault(record.positions[0], []).append(record.subject)
    assert [sorted(seats) for seats in seats_by_deal.values()] == [[0, 0, 1, 1, 2, 2]] * 4

    evaluate(First(), "quarto", First(), games=40, record=tmp_path / "quarto.jsonl")
    records = list(read_records(tmp_path / "quarto.jsonl"))
    assert len({record.positions[5] for record in records}) == 20
    assert all(record.positions[5].count(".") == 14 for record in records)
    assert all(record.actions[5] == record.positions[5].replace("/", "").index(".") for record in records)


def test_truncated_games_are_counted_and_drawn():
    result = evaluate("random", "uno-quatro", "random", games=90, players=3, max_turns=3).results[0]
    assert (result.truncated, result.draws) == (90, 90)
    assert result.score == pytest.approx(1 / 3)


def test_the_seed_decides_the_result():
    results = [evaluate("greedy", "quarto", "greedy", games=400, seed=seed).results for seed in (1, 1, 2)]
    assert results[0] == results[1] != results[2]


@pytest.mark.parametrize("chance", [0.002, 0.02, 0.3, 0.5, 0.99])
@pytest.mark.parametrize("pairing", ["identical", "independent"])
def test_intervals_cover_the_truth_for_paired_games(chance, pairing):
    draws = np.random.default_rng(0).random((2000, 100, 1 if pairing == "identical" else 2))
    deals = (draws < chance).mean(axis=2)
    intervals = np.array([mean_interval(100, means.sum(), np.square(means).sum()) for means in deals])
    assert np.mean((intervals[:, 0] <= chance) & (chance <= intervals[:, 1])) > 0.93


def test_intervals_keep_their_width_at_the_ends():
    assert mean_interval(100, 0, 0) == pytest.approx((0, 0.0444), abs=1e-4)
    assert mean_interval(100, 100, 100) == pytest.approx((0.9556, 1), abs=1e-4)
    assert mean_interval(100, 50, 50) == pytest.approx((0.4038, 0.5962), abs=1e-4)


def test_the_table_says_how_games_were_varied_and_keeps_names_as_text(own_agents, tmp_path):
    markup = "&copy;" if sys.platform == "win32" else "<b>"  # Windows allows no angle bracket in a name.
    (tmp_path / f"[bold]{markup}").mkdir()
    (tmp_path / f"[bold]{markup}" / "odd_place_agents.py").write_text(AGENTS)
    name = f"[bold]{markup}/odd_place_agents.py:First"
    result = run_here("eval", name, "--game", "quarto", "--against", name, "--games", 10, "--report", "out/r.html")
    assert result.stdout.count(name) == 4
    assert "random opening" in result.stdout
    page = (tmp_path / "out/r.html").read_text("utf-8")
    assert markup not in page
    assert html.escape(markup) in page
    for needed in ("<svg", "--games 10", '>seed</td><td data-name="">0</td>', f">{fourfold.__version__}</td>"):
        assert needed in page
    assert "http" not in page


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("gredy --game quarto", ["'gredy'", "Did you mean 'greedy'"]),
        ("gredy", ["Did you mean 'greedy'"]),
        ("greedy", ["needs a game"]),
        ("greedy --game qarto", ["Did you mean 'quarto'"]),
        ("greedy --game quarto-v7", ["version 7"]),
        ("greedy --game quarto --against random,carful", ["Did you mean 'careful'"]),
        ("greedy --game quarto --against ,", ["at least one opponent"]),
        ("greedy --game quarto --players 3", ["players"]),
        ("greedy --game uno-quatro --players 5", ["players must be from 2 to 4"]),
        ("greedy --game uno-quatro --tiles R0,R1", ["12 to 64"]),
        ("greedy --game quarto --games 0", ["number of games"]),
        ("greedy --game quarto --games 99999999999", ["10,000,000"]),
        ("greedy --game quarto --seed -1", ["seed"]),
        ("greedy --game quarto --gams 3", ["--games"]),
        ("greedy --game quarto --report .", ["folder"]),
        ("greedy@5 --game quarto", ["cannot guide a search"]),
        ("mcts@0 --game quarto", ["simulations"]),
        ("mcts@many --game quarto", ["number of simulations"]),
        ("perfect --game uno-quatro", ["no perfect agent"]),
        ("runs/nowhere", ["no checkpoint or run folder at runs/nowhere"]),
        ("no_such_module:make --game quarto", ["No module named 'no_such_module'"]),
        ("my_eval_agents:Firts --game quarto", ["Did you mean 'First'"]),
        ("my_eval_agents:broken --game quarto", ["my_eval_agents:broken", "out of tea"]),
        (
            "my_eval_agents:Raises --game quarto",
            ["my_eval_agents:Raises", "no such weight", "a batch of 128 positions"],
        ),
        ("my_eval_agents:Masked --game quarto", ["my_eval_agents:Masked", "illegal action", "in position '"]),
        ("my_eval_agents:Cheats --game quarto", ["illegal action"]),
        ("my_eval_agents:Floats --game quarto", ["integer actions"]),
        ("greedy --game quarto --against my_eval_agents:Masked --on-illegal forfeit", ["illegal action"]),
    ],
)
def test_mistakes_exit_2_with_the_cause(own_agents, arguments, words):
    assert_refused(run_here("eval", *arguments.split()), *words)


def test_what_an_agent_prints_stays_out_of_the_results(own_agents):
    result = run_here("eval", "my_eval_agents:Talks", "--game", "quarto", "--games", 2, "--json")
    assert json.loads(result.stdout)["agent"] == "my_eval_agents:Talks"
    assert "thinking" in result.stderr


def test_forfeits_are_losses_when_they_are_allowed(own_agents):
    result = evaluate("my_eval_agents:Masked", "quarto", "random", games=50, on_illegal="forfeit").results[0]
    assert (result.forfeits, result.losses, result.score) == (50, 50, 0)
    assert result.interval[1] > 0.1


class Fixed:
    def __init__(self, action):
        self.action = action

    def act(self, observations, masks):
        return np.full(len(masks), self.action)


@pytest.mark.parametrize(("game", "action"), [("quarto", -1), ("quarto", 32), ("uno-quatro", 2**62)])
def test_an_action_out_of_range_forfeits_and_is_recorded_as_it_was(tmp_path, game, action):
    path = tmp_path / "games.jsonl"
    assert evaluate(Fixed(action), game, "random", 4, on_illegal="forfeit", record=path).results[0].forfeits == 4
    records = read_records(path)
    assert [(each.actions[-1], each.lost_by(each.subject)) for each in records] == [(action, True)] * 4
    with pytest.raises(AgentError, match=f"illegal action {action} in position"):
        evaluate(Fixed(action), game, "random", 4)


class TimesOut:
    calls = 0

    def act(self, observations, masks):
        self.calls += 1
        raise TimeoutError


@pytest.mark.parametrize(("games", "place"), [(2, "in position '"), (600, "for a batch of 128 positions$")])
def test_an_agent_that_failed_is_not_called_again(games, place):
    agent = TimesOut()
    with pytest.raises(AgentError, match=f"TimeoutError {place}"):
        evaluate(agent, "quarto", games=games)
    assert agent.calls == 1
    with pytest.raises(AgentError, match="TimeoutError"):
        gymnasium.make_vec("fourfold/Quarto-v0", 8, opponent=agent, seat=1).reset()
    assert agent.calls == 2


class Unmasked(First):
    """Would always play action 0."""

    def seed(self, seed):
        self.masked_choices = (0, 0)

    def act(self, observations, masks):
        self.masked_choices = (self.masked_choices[0] + (~masks[:, 0]).sum(), self.masked_choices[1] + len(masks))
        return super().act(observations, masks)


def test_masking_for_an_agent_is_counted_over_all_its_games_and_shown(tmp_path):
    path = tmp_path / "games.jsonl"
    evaluation = evaluate(Unmasked(), "quarto", [First(), Unmasked()], 300, record=path)
    own = [
        action
        for record in read_records(path)[:300]
        for state, action in list(zip(record.states(), record.actions, strict=False))[record.opening :]
        if state["seat"] == record.subject
    ]
    first, second = evaluation.to_json()["results"]
    illegal = np.count_nonzero(own)
    assert first["masked_choices"] == {"illegal": illegal, "choices": len(own), "illegal_share": illegal / len(own)}
    assert first["opponent_masked_choices"] is None
    assert second["opponent_masked_choices"]["illegal"] > 0
    assert "Masked by evaluation" in str(evaluation)
    field = tournament([First(), Unmasked()], "quarto", 4)
    for result, listed in ((evaluation, ["Unmasked", "Unmasked #2"]), (field, ["Unmasked"])):
        tables = {section.heading: section.table for section in sections_of(result)}
        assert [row[0] for row in tables["Masked by evaluation"].rows] == listed


@pytest.mark.parametrize(("game", "texts"), POSITIONS.items())
def test_each_position_is_played_from_every_seat_with_no_opening(tmp_path, game, texts):
    (file := tmp_path / "mine.txt").write_text("\n".join(texts))
    arguments = ["--game", game, "--positions", file, "--games", 601]
    result = run_here("eval", "random", "--against", "random", *arguments, "--json", "--record", tmp_path / "r")
    starts = Counter((each.positions[0], each.subject, each.opening) for each in scan_records(tmp_path / "r"))
    assert starts == {(text, seat, 0): 101 for text in texts for seat in (0, 1)}
    document, given = json.loads(result.stdout), evaluate("random", game, "random", 601, positions=texts).to_json()
    assert document["results"] == json.loads(json.dumps(given["results"]))
    assert document["positions"] == given["positions"] | {"file": str(file), "count": 3}
    for command in (["eval", "random", "--against", "random"], ["tournament", "random", "greedy"]):
        assert f"the 3 positions in {file}" in run_here(*command, *arguments).stdout


def test_only_new_games_from_a_position_narrow_the_interval():
    def widths(agent, game):
        results = [evaluate(agent, game, agent, games, positions=POSITIONS[game]).results[0] for games in (6, 1200)]
        return [result.interval[1] - result.interval[0] for result in results]

    once, repeated = widths(First(), "quarto")
    assert repeated == pytest.approx(once)
    assert once > 0.5
    assert widths("random", "quarto")[1] < 0.1
    assert widths(First(), "uno-quatro")[1] < 0.1  # The draws differ from deal to deal.


@pytest.mark.parametrize(
    ("positions", "message"),
    [([], "position"), (["0123/..../..../.... -"], "finished"), ("nowhere.csv", "cannot read")],
)
def test_bad_positions_are_refused(positions, message):
    with pytest.raises(FourfoldError, match=message):
        evaluate("random", "quarto", positions=positions)


@pytest.mark.slow
def test_memory_stays_flat_over_ten_times_the_usual_games():
    peaks = []
    for games in (2, 2000, 20_000):
        tracemalloc.start()
        evaluate("greedy", "uno-quatro", "random", games=games)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 1_000_000


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        (["--help"], {"numba", "torch"}),
        (["train", "--help"], {"numba", "torch"}),
        (["eval", "greedy", "--game", "quarto", "--against", "random,mcts@5", "--games", "4"], {"torch"}),
    ],
)
def test_commands_load_only_what_they_need(arguments, absent):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "fourfold_lab", *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in loaded
    assert not absent & loaded
