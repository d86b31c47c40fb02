"""Masked PPO with TorchRL, against the `greedy` baseline. Needs `pip install torchrl`."""

import argparse
import math
import sys

import torch
from tensordict.nn import TensorDictModule, TensorDictSequential
from torchrl.collectors import Collector
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import fourfold_lab
from fourfold_lab.adapters.modules import ActorCritic
from fourfold_lab.adapters.torchrl import TorchRLAgent, TorchRLEnv

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--game", default="quarto", help="quarto or uno-quatro")
parser.add_argument("--steps", type=int, default=50_000, help="actions to train on")
parser.add_argument("--games", type=int, default=1000, help="games to score it on, for each opponent")
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()
torch.manual_seed(args.seed)

env = TorchRLEnv(args.game, num_envs=128, opponent="greedy", on_illegal="raise")
env.set_seed(args.seed)
actor = ProbabilisticActor(
    TensorDictModule(ActorCritic(args.game), in_keys=["observation"], out_keys=["logits", "_"]),
    in_keys={"logits": "logits", "mask": "action_mask"},
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = TensorDictSequential(
    TensorDictModule(ActorCritic(args.game), in_keys=["observation"], out_keys=["_", "seat_values"]),
    TensorDictModule(lambda values: values[..., :1], in_keys=["seat_values"], out_keys=["state_value"]),
    selected_out_keys=["state_value"],
)
# The network computes its features outside torch, so it cannot be vmapped.
advantage = GAE(gamma=1.0, lmbda=0.8, value_network=critic, deactivate_vmap=True)
objective = ClipPPOLoss(actor, critic, entropy_coeff=0.01, normalize_advantage=True)
optimizer = torch.optim.Adam(objective.parameters(), lr=3e-3)

frames = math.ceil(args.steps / 2048) * 2048
for rollout in Collector(env, actor, frames_per_batch=2048, total_frames=frames, auto_register_policy_transforms=False):
    with torch.no_grad():
        samples = advantage(rollout).reshape(-1)
    for _ in range(2):
        for rows in torch.randperm(len(samples)).split(256):
            losses = objective(samples[rows])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimizer.step()
    print(f"mean return {samples['next', 'reward'][samples['next', 'done']].mean():+.2f}", file=sys.stderr)

print(fourfold_lab.evaluate(TorchRLAgent(actor), args.game, against="random,greedy", games=args.games, seed=args.seed))
