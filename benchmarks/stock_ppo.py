"""Train MaskablePPO at SB3's default settings on 8 Gymnasium environments, and print its score against `greedy`."""

import argparse

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env

import fourfold_lab

#: Each game's id, and the most whole rollouts that stay within 200,000 and 500,000 steps.
RUNS = {"quarto": ("fourfold/Quarto-v0", 196_608), "uno-quatro": ("fourfold/UnoQuatro-v0", 491_520)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=RUNS)
    parser.add_argument("--observation", default="lookahead", choices=["flat", "lookahead"])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    env_id, steps = RUNS[arguments.game]
    env = make_vec_env(env_id, n_envs=8, seed=arguments.seed, env_kwargs={"observation": arguments.observation})
    model = MaskablePPO("MlpPolicy", env, seed=arguments.seed).learn(steps)
    print(fourfold_lab.evaluate(model, against="greedy", seed=arguments.seed + 1000))
