"""Train MaskablePPO against a pool of its earlier selves. Needs the `train` extra."""

import argparse
import shlex

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import LinearSchedule

import fourfold_lab

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--game", default="quarto", choices=["quarto", "uno-quatro"])
parser.add_argument("--players", type=int, help="from 2 to 4, in UNO Quatro")
parser.add_argument("--steps", type=int, default=500_000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", default="self-play.zip")
arguments = parser.parse_args()

torch.set_num_threads(1)  # The network is too small to gain from more.
options = {} if arguments.players is None else {"players": arguments.players}
envs = fourfold_lab.VersusVecEnv(arguments.game, 250, observation="lookahead", **options)
tuning = {"n_steps": 16, "batch_size": 500, "n_epochs": 4, "gae_lambda": 0.5, "ent_coef": 0.02}
rate = LinearSchedule(start=3e-3, end=0, end_fraction=1)
model = MaskablePPO("MlpPolicy", envs, learning_rate=rate, seed=arguments.seed, verbose=1, **tuning)
# The log's `self_play/score` is against `greedy`, which the model never trains against.
model.learn(arguments.steps, fourfold_lab.SelfPlay(), log_interval=None)
model.save(arguments.out)
print(f"Saved. Score it against all the baselines with:\nfourfold eval {shlex.quote(arguments.out)}")
