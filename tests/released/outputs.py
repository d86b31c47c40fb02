"""What commands print and functions return. It uses only released names, and runs in a copy of a release's folder."""

import json
import shlex

import fourfold
import fourfold_lab
from commands import run_here


def leaves(value, path=""):
    """Yield each plain value in a JSON document, with a path such as `results[].by_seat[].wins`."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, f"{path}[]")
    else:
        yield path, value


def by_path(text):
    values = {}
    for path, value in leaves(json.loads(text)):
        values.setdefault(path, []).append(value)
    return values


def printed(command):
    """Return a command's exit code, and the values at each path of its JSON."""
    done = run_here(*shlex.split(command), "--json")
    assert done.stdout, done.stderr
    return done.returncode, by_path(done.stdout)


def outline(record):
    game = record.game
    return (
        f"{game.id} for {game.players}: {record.opening} of {len(record.actions)} random, {record.end} by {record.seat}"
    )


def objects():
    """Return one of each object whose attributes the manual lists."""
    from fourfold_lab.evaluation.records import read_records
    from fourfold_lab.games.quarto.grading import grade
    from fourfold_lab.parallel.workers import Workers

    position = "..02/..e6/d.../.... 1"
    evaluation = fourfold_lab.evaluate("plain-ppo.zip", against="random", games=2, record="new.jsonl")
    tournament = fourfold_lab.tournament(["random", "greedy"], "quarto", 2)
    comparison = fourfold_lab.compare(["random,greedy", "greedy,careful"], "quarto", "random", 4)
    graded = grade("random", [position])
    return {
        "quarto": fourfold.game("quarto"),
        "uno-quatro": fourfold.game("uno-quatro"),
        "env": fourfold.env("quarto"),
        "step": fourfold.batch("quarto", 1).reset(),
        "solution": fourfold.solve(position),
        "run": fourfold_lab.train("quarto", "run", steps=0, eval_games=2),
        "evaluation": evaluation,
        "result": evaluation.results[0],
        "seat": evaluation.results[0].by_seat[0],
        "masked_choices": evaluation.results[0].masked_choices,
        "record": read_records("new.jsonl")[0],
        "tournament": tournament,
        "rating": tournament.ratings[0],
        "comparison": comparison,
        "group": comparison.groups[0],
        "difference": comparison.differences[0],
        "exploit": fourfold_lab.exploit("random", "quarto", 2, budget=0),
        "grade": graded,
        "rate": graded.rates["all"],
        "workers": Workers(1),
    }
