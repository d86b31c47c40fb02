"""Print where PPO's time goes with default settings, on one core."""

import tempfile
import time
from collections import Counter
from unittest import mock

from timing import table

import fourfold
from fourfold.agents.checks import CheckedAgent
from fourfold.interfaces.game_array import GameArray
from fourfold_lab import train
from fourfold_lab.models.symmetric import Encoder
from fourfold_lab.trainers.ppo.learner import PpoLearner
from fourfold_lab.trainers.ppo.rollouts import RolloutCollector

#: Time inside a part's functions counts for it, less the time of any other part that they call.
PARTS = {
    "Environment stepping": (GameArray, "start", "look", "play"),
    "Computed features": (Encoder, "__call__"),
    "Baselines": (CheckedAgent, "act"),
    "The learner's actions, and returns": (RolloutCollector, "rollout"),
    "Gradient steps": (PpoLearner, "improve"),
}
WARM_UP_STEPS, STEPS = 8000, 70_000


def profile(game, network):
    seconds, stack, steps = Counter(), [], []

    def timed(part, function):
        def wrapper(*arguments, **keywords):
            if not stack and function.__name__ != "improve":  # Scoring a checkpoint.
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

    for part, (owner, *names) in PARTS.items():
        for name in names:
            mock.patch.object(owner, name, timed(part, getattr(owner, name))).start()
    with tempfile.TemporaryDirectory() as out:
        run = train(game, out, network=network, steps=STEPS, threads=1, evaluations=1, eval_games=2, progress=progress)
    mock.patch.stopall()
    total = seconds.total()
    return [*(f"{seconds[part] / total:.0%}" for part in PARTS), f"{round((run.steps - steps[0]) / total, -2):,.0f}"]


if __name__ == "__main__":
    runs = [(fourfold.game(name), network) for network in ("symmetric", "board") for name in ("quarto", "uno-quatro")]
    header = ["Share of PPO's time", *(f"{game.title}, `{network}`" for game, network in runs)]
    print(table(header, list(zip([*PARTS, "Steps a second"], *(profile(*run) for run in runs), strict=True))))
