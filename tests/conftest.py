import os
import signal
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import fourfold
from fourfold.agents import user_code
from fourfold_lab.files import write_whole

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
# A suite started in the background ignores Ctrl-C, and so would the processes that tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The first example may wait for the compiler, and the same examples run every time.
settings.register_profile(
    "seeded", deadline=None, derandomize=True, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """pytest puts a test's id into an environment variable, whose length Windows limits."""
    return argname if isinstance(val, str | bytes) and len(val) > 200 else None


@pytest.fixture(autouse=True, scope="session")
def _undrawn_curves():
    """Drawing a run's curve takes longer than a short training. A test of it patches `write_picture` back."""
    with mock.patch("fourfold_lab.trainers.metrics.write_picture", lambda path, chart: write_whole(path, repr(chart))):
        yield


@pytest.fixture(autouse=True)
def _forgotten_user_code(tmp_path_factory):
    """Each test stands for a program of its own, whose files cannot clash with those of an earlier one."""
    yield
    loaded = user_code._loaded
    if not loaded.codes:
        return
    sys.path[:] = [entry for entry in sys.path if entry not in user_code.added_paths()]
    for name, module in list(sys.modules.items()):
        places = [vars(module).get("__file__"), *getattr(vars(module).get("__path__"), "_path", ())] if module else []
        if any(Path(place).is_relative_to(tmp_path_factory.getbasetemp()) for place in places if place):
            del sys.modules[name]
    user_code._loaded = user_code._Loaded(modules=loaded.modules)


@pytest.fixture
def random_actions():
    """Return a seeded function from masks `[..., A]` to uniform legal actions; any action where there is none."""
    rng = np.random.default_rng(0)
    return lambda masks: np.argmax(masks * (1 + rng.random(np.shape(masks))), axis=-1)


GAMES = {
    "quarto": fourfold.game("quarto"),
    "quarto-squares": fourfold.game("quarto", squares=True),
    **{f"uno-quatro-{players}": fourfold.game("uno-quatro", players=players) for players in (2, 3, 4)},
}


@pytest.fixture(params=GAMES)
def game(request):
    """Both games, with and without squares and with every number of players."""
    return GAMES[request.param]
