"""Train sb3-contrib's stock MaskablePPO on the Gymnasium id, against `random`. Needs the `train` extra.

A plain MLP learns these games slowly; `fourfold train` uses networks that share weights across their symmetries.
"""

import argparse

from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy  # SB3's own ignores masks.
from stable_baselines3.common.env_util import make_vec_env

import fourfold  # noqa: F401  Registers the ids.

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--env", default="fourfold/Quarto-v0", choices=["fourfold/Quarto-v0", "fourfold/UnoQuatro-v0"])
parser.add_argument("--steps", type=int, default=100_000)
parser.add_argument("--games", type=int, default=500, help="games to score the result on")
arguments = parser.parse_args()

settings = {"opponent": "random", "on_illegal": "raise"}
env = make_vec_env(arguments.env, n_envs=8, seed=0, env_kwargs=settings)
model = MaskablePPO("MlpPolicy", env, n_steps=128, batch_size=256, seed=0).learn(arguments.steps)

fresh_env = make_vec_env(arguments.env, n_envs=8, seed=100, env_kwargs=settings)
reward, _ = evaluate_policy(model, fresh_env, n_eval_episodes=arguments.games)
print(f"mean reward against random over {arguments.games} games: {reward:+.3f}")
