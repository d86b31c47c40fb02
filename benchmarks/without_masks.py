"""Train stock PPO or DQN with the settings in docs/stable-baselines3.md, and print its score against `greedy`."""

import argparse

import torch
from stable_baselines3 import DQN, PPO

import fourfold_lab

#: PPO's are the most whole rollouts that stay within 300,000 and 500,000 steps.
STEPS = {"ppo": {"quarto": 299_008, "uno-quatro": 499_712}, "dqn": {"quarto": 200_000, "uno-quatro": 300_000}}


def ppo(game, seed):
    return PPO(
        "MlpPolicy",
        fourfold_lab.VersusVecEnv(game, 64, observation="lookahead", action="scores"),
        learning_rate=lambda remaining: 1e-3 * max(remaining, 0),
        n_steps=32,
        batch_size=512,
        n_epochs=4,
        gae_lambda=0.3,
        policy_kwargs={"log_std_init": -1.5},
        seed=seed,
    )


def dqn(game, seed):
    return DQN(
        "MlpPolicy",
        fourfold_lab.VersusVecEnv(game, 32, observation="lookahead", on_illegal="replace"),
        learning_rate=lambda remaining: 3e-3 * max(remaining, 0),
        buffer_size=100_000,
        batch_size=256,
        gamma=0.9,
        train_freq=1,
        target_update_interval=2_000,
        policy_kwargs={"net_arch": [256]},
        seed=seed,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algorithm", choices=STEPS)
    parser.add_argument("game", choices=STEPS["ppo"])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    make = ppo if arguments.algorithm == "ppo" else dqn
    model = make(arguments.game, arguments.seed).learn(STEPS[arguments.algorithm][arguments.game])
    print(fourfold_lab.evaluate(model, against="greedy", games=2_000, seed=arguments.seed + 1000))
