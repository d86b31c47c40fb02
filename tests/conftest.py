import os
import signal

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import fourfold

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
# A suite started in the background ignores Ctrl-C, and so would the processes that tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The first example may wait for the compiler, and the same examples run every time.
settings.register_profile(
    "seeded", deadline=None, derandomize=True, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture
def random_actions():
    """Return a seeded function from masks `[..., A]` to uniform legal actions; any action where there is none."""
    rng = np.random.default_rng(0)
    return lambda masks: np.argmax(masks * (1 + rng.random(np.shape(masks))), axis=-1)


@pytest.fixture(params=["quarto", "uno-quatro-2", "uno-quatro-3", "uno-quatro-4"])
def game(request):
    """Both games, with every number of players."""
    return (
        fourfold.game("quarto")
        if request.param == "quarto"
        else fourfold.game("uno-quatro", players=int(request.param[-1]))
    )
