"""Masked DQN with Tianshou, against the `greedy` baseline. Needs `pip install tianshou`."""

import argparse
import sys

import numpy as np
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams

import fourfold_lab
from fourfold_lab.adapters.tianshou import QNetwork, TianshouAgent, TianshouEnv

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--game", default="quarto", help="quarto or uno-quatro")
parser.add_argument("--steps", type=int, default=20_000, help="actions to train on")
parser.add_argument("--games", type=int, default=1000, help="games to score it on, for each opponent")
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()
np.random.seed(args.seed)
torch.manual_seed(args.seed)

envs = DummyVectorEnv([lambda: TianshouEnv(args.game, opponent="greedy", on_illegal="raise")] * 16)
envs.seed(args.seed)
policy = DiscreteQLearningPolicy(model=QNetwork(args.game), action_space=envs.action_space[0], eps_training=0.1)
algorithm = DQN(policy=policy, optim=AdamOptimizerFactory(lr=2e-3), gamma=0.95, target_update_freq=50)
algorithm.run_training(
    OffPolicyTrainerParams(
        training_collector=Collector(algorithm, envs, VectorReplayBuffer(50_000, len(envs)), exploration_noise=True),
        max_epochs=1,
        epoch_num_steps=args.steps,
        collection_step_num_env_steps=256,
        update_step_num_gradient_steps_per_sample=1 / 32,
        batch_size=128,
        verbose=False,
        show_progress=sys.stderr.isatty(),
    )
)

print(
    fourfold_lab.evaluate(TianshouAgent(policy), args.game, against="random,greedy", games=args.games, seed=args.seed)
)
