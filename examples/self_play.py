"""Train MaskablePPO against a pool of its earlier selves. Needs the `train` extra."""

import argparse
import shlex
import time
from collections import deque

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

import fourfold
import fourfold_lab

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--game", default="quarto", choices=["quarto", "uno-quatro"])
parser.add_argument("--minutes", type=float, default=2.5)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", default="self-play.zip")
arguments = parser.parse_args()


class SelfPlay(BaseCallback):
    """Every few rollouts, a frozen copy of the model joins the opponents, and the oldest leaves."""

    def __init__(self, every=10, pool_size=4):
        super().__init__()
        self.every, self.pool, self.rollouts = every, deque(maxlen=pool_size), 0
        self.deadline = time.monotonic() + 60 * arguments.minutes

    def _on_rollout_start(self):
        if self.rollouts % self.every == 0:
            # Copies that sample their actions keep the games varied.
            self.pool.append(fourfold.agent(self.model, seed=self.rollouts, sample=True))
            env.set_opponents(list(self.pool))
            score = fourfold_lab.evaluate(self.model, against="greedy", games=400).results[0].score
            print(f"{self.num_timesteps:>10,} steps: {score:.3f} against greedy, which it never meets", flush=True)
        self.rollouts += 1

    def _on_step(self):
        return time.monotonic() < self.deadline


torch.set_num_threads(1)  # The network is too small to gain from more.
env = fourfold_lab.VersusVecEnv(arguments.game, num_envs=256, observation="lookahead")
model = MaskablePPO(
    "MlpPolicy", env, n_steps=32, batch_size=512, n_epochs=4, learning_rate=1e-3, ent_coef=0.01, seed=arguments.seed
)
model.learn(10**9, SelfPlay())
model.save(arguments.out)
print(f"Saved. Score it against all the baselines with:\nfourfold eval {shlex.quote(arguments.out)}")
