"""Print where PPO's time goes with default settings, as the table of docs/training.md."""

import tempfile
import time
from collections import Counter
from unittest import mock

from sb3_contrib import MaskablePPO
from timing import table

from fourfold.agents.checks import CheckedAgent
from fourfold.core.registry import GAMES
from fourfold_lab import VersusVecEnv, train
from fourfold_lab.models.encoding import Encoder

#: Time inside a part's function counts for it, less the time of any other part that it calls.
PARTS = {
    "Environment stepping": (VersusVecEnv, "step_wait"),
    "Computed features, for the learner and its selves": (Encoder, "__call__"),
    "Opponents' networks and baselines": (CheckedAgent, "act"),
    "The learner's actions, and SB3's bookkeeping": (MaskablePPO, "collect_rollouts"),
    "Gradient steps": (MaskablePPO, "train"),
}
WARM_UP_STEPS, STEPS = 30_000, 130_000


def profile(game):
    seconds, stack, steps = Counter(), [], []

    def timed(part, function):
        def wrapper(*arguments, **keywords):
            if not stack and function.__name__ not in ("collect_rollouts", "train"):  # Scoring a checkpoint.
                return function(*arguments, **keywords)
            stack.append(part)
            start = time.process_time()
            try:
                return function(*arguments, **keywords)
            finally:
                spent = time.process_time() - start
                seconds[stack.pop()] += spent
                if stack:
                    seconds[stack[-1]] -= spent

        return wrapper

    def progress(run):
        if run.steps >= WARM_UP_STEPS and not steps and not stack:
            seconds.clear()
            steps.append(run.steps)

    for part, (owner, name) in PARTS.items():
        mock.patch.object(owner, name, timed(part, getattr(owner, name))).start()
    with tempfile.TemporaryDirectory() as out:
        run = train(game, out, steps=STEPS, evaluations=1, eval_games=2, progress=progress)
    mock.patch.stopall()
    total = seconds.total()
    return [*(f"{seconds[part] / total:.0%}" for part in PARTS), f"{round((run.steps - steps[0]) / total, -2):,.0f}"]


if __name__ == "__main__":
    columns = [profile(name) for name in GAMES]
    header = ["Share of PPO's time", *(game.title for game in GAMES.values())]
    print(table(header, list(zip([*PARTS, "Steps a second"], *columns, strict=True))))
