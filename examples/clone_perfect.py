"""Teach a network Quarto's exact values on symmetric images of labelled positions, and then fine-tune it with PPO."""

import argparse

import numpy as np
import torch

import fourfold
import fourfold_lab

parser = argparse.ArgumentParser()
parser.add_argument("--games", type=int, default=2000)
parser.add_argument("--updates", type=int, default=1000)
parser.add_argument("--steps", type=int, default=100_000)
args = parser.parse_args()

game = fourfold.game("quarto")
batch, greedy, seen = fourfold.batch(game, args.games, seed=0), fourfold.agent("greedy", game, seed=0), []
step = batch.reset()
for _ in range(24):
    step = batch.step(greedy.act(step.observation, step.action_mask))
    seen.append(step.observation[game.views(step.observation)["available"].sum(axis=1) <= 8])  # Quick to solve.
observations = np.concatenate(seen)
labels = fourfold.agent("perfect", game).action_values(observations)  # NaN where an action is not legal.

torch.manual_seed(0)
network, random = fourfold_lab.network("board", game), np.random.default_rng(0)
optimiser = torch.optim.Adam(network.parameters(), 5e-3)
for update in range(args.updates):
    rows = random.integers(len(labels), size=128)
    images, action_map = game.random_symmetry(observations[rows], seed=update)
    moved = np.empty_like(labels[rows])
    np.put_along_axis(moved, action_map, labels[rows], axis=1)
    targets = torch.tensor(moved).float()
    best = targets.nan_to_num(-2).amax(dim=1)
    logits, values = network(torch.tensor(images).float(), ~targets.isnan())
    chance_of_best = logits.log_softmax(dim=1).masked_fill(targets != best[:, None], -torch.inf).logsumexp(dim=1)
    optimiser.zero_grad()
    (-chance_of_best.mean() + (values - best).square().mean()).backward()
    optimiser.step()

fourfold_lab.save_checkpoint(network, game, "clone.safetensors")
run = fourfold_lab.train(
    game, init="clone.safetensors", steps=args.steps, learning_rate=1e-3, eval_against="greedy", evaluations=1
)
for agent in ("clone.safetensors", run.last):
    print(fourfold_lab.evaluate(agent, against="greedy", games=400))
