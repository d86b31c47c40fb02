"""Train sb3-contrib's stock MaskablePPO until it beats `greedy`, and save it. Needs the `train` extra."""

import argparse
import shlex

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env

import fourfold_lab  # Importing fourfold, as this does, registers the ids.

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--env", default="fourfold/Quarto-v0", choices=["fourfold/Quarto-v0", "fourfold/UnoQuatro-v0"])
parser.add_argument("--steps", type=int, default=60_000)
parser.add_argument("--games", type=int, default=500, help="games for each score")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", default="model.zip")
arguments = parser.parse_args()

torch.set_num_threads(1)  # The network is too small to gain from more.
# `lookahead` gives two computed numbers for each action, from which a plain MLP learns quickly.
settings = {"opponent": "greedy", "observation": "lookahead"}
env = make_vec_env(arguments.env, n_envs=8, seed=arguments.seed, env_kwargs=settings)
model = MaskablePPO("MlpPolicy", env, n_steps=128, batch_size=256, learning_rate=1e-3, seed=arguments.seed)

while True:
    score = fourfold_lab.evaluate(model, against="greedy", games=arguments.games).results[0].score
    print(f"{model.num_timesteps:>8,} steps: {score:.3f} against greedy", flush=True)
    if model.num_timesteps >= arguments.steps:
        break
    model.learn(min(10_000, arguments.steps - model.num_timesteps), reset_num_timesteps=False)

model.save(arguments.out)
print(f"Saved. Score it against all the baselines with:\nfourfold eval {shlex.quote(arguments.out)}")
