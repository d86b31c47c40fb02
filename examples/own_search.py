"""A Monte Carlo search of your own for UNO Quatro. Run this file, or name it wherever an agent is taken:

fourfold eval examples/own_search.py:Playouts --game uno-quatro --against greedy
"""

import argparse

import numpy as np

import fourfold
import fourfold_lab


class Playouts:
    """Tries every legal action on several guesses at the hidden tiles, and lets `greedy` play a few steps on."""

    def __init__(self, game, seed, guesses=24, steps=6):
        self.game, self.guesses, self.steps = game, guesses, steps
        self.random, self.greedy = np.random.default_rng(seed), fourfold.agent("greedy", game, seed)

    def act(self, observations, action_masks):
        rows, actions = (index.repeat(self.guesses) for index in action_masks.nonzero())
        batch = fourfold.batch(self.game, len(rows), autoreset=False)
        batch.set_states(self.game.states_from(observations[rows], seed=self.random.integers(2**31)))
        step = batch.step(actions)
        rewards = step.rewards[:, 0].copy()  # In these states, the player who acts is seat 0.
        for _ in range(self.steps):
            live = ~(step.terminated | step.truncated)
            step = batch.step(self.greedy.act(step.observation[live], step.action_mask[live]), where=live)
            rewards += step.rewards[:, 0]
        totals = np.where(action_masks, self.random.random(action_masks.shape) / 10, -np.inf)
        np.add.at(totals, (rows, actions), rewards)
        return totals.argmax(axis=1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--games", type=int, default=1000)
    print(fourfold_lab.evaluate(f"{__file__}:Playouts", "uno-quatro", "greedy", parser.parse_args().games))
