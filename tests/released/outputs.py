"""What commands print and records hold, in the form in which a release pins it."""

import json
import shlex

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
