"""Multi-agent self-play with RLlib's PPO: one policy plays every seat. Needs `pip install "ray[rllib]" torch`."""

import argparse
import sys

from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec

import fourfold_lab
from fourfold_lab.adapters.rllib import MaskedModule, RLlibAgent, RLlibEnv, local_ray

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--game", default="quarto", help="quarto or uno-quatro")
parser.add_argument("--steps", type=int, default=20_000, help="actions to train on")
parser.add_argument("--games", type=int, default=1000, help="games to score it on, for each opponent")
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()

config = (
    PPOConfig()
    # RLlib's own check of an environment ignores masks.
    .environment(RLlibEnv, env_config={"game": args.game, "on_illegal": "raise"}, disable_env_checking=True)
    .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
    .rl_module(rl_module_spec=RLModuleSpec(MaskedModule, model_config={"game": args.game}))
    .env_runners(num_env_runners=0, num_envs_per_env_runner=16, batch_mode="complete_episodes")
    .training(train_batch_size_per_learner=2000, minibatch_size=250, num_epochs=3, lr=3e-3, gamma=1.0, lambda_=0.8)
    .training(entropy_coeff=0.01, use_kl_loss=False, clip_param=0.2, vf_loss_coeff=0.5)
    .debugging(seed=args.seed)
)

with local_ray():  # Or ray.init(ADDRESS), with more env runners.
    algorithm = config.build_algo()
    steps = 0
    while steps < args.steps:
        steps = algorithm.train()["env_runners"]["num_env_steps_sampled_lifetime"]
        print(f"{steps:,.0f} steps", file=sys.stderr)
    agent = RLlibAgent(algorithm.get_module("shared"))
    algorithm.stop()

print(fourfold_lab.evaluate(agent, args.game, against="random,greedy", games=args.games, seed=args.seed))
