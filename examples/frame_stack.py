"""Train a policy that sees its last few observations, and score it through a player. Needs the `train` extra."""

import argparse
from collections import deque

import gymnasium
import numpy as np
from gymnasium.wrappers import FrameStackObservation
from sb3_contrib import MaskablePPO

import fourfold_lab

FRAMES = 3


class Stacking:
    """Keeps the frames that `FrameStackObservation` would: one for each of its own decisions in this game."""

    def __init__(self, game, policy):
        self.game, self.policy = game, policy

    def start(self, seat):
        self.frames = deque(maxlen=FRAMES)

    def choose(self, observation, action_mask):
        frame = self.game.encode(observation[None], "lookahead")[0]
        self.frames.extend([frame] * (1 if self.frames else FRAMES))  # The first frame fills the stack.
        return self.policy.predict(np.array(self.frames), action_masks=action_mask, deterministic=True)[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--games", type=int, default=200)
    arguments = parser.parse_args()
    env = FrameStackObservation(gymnasium.make("fourfold/Quarto-v0", observation="lookahead"), FRAMES)
    model = MaskablePPO("MlpPolicy", env, n_steps=512, learning_rate=1e-3, seed=0).learn(arguments.steps)
    # Loading makes a policy that can be copied for each seat, which one that has just trained cannot.
    model.save("stacked.zip")
    player = Stacking(env.unwrapped.game, MaskablePPO.load("stacked.zip").policy)
    print(fourfold_lab.evaluate(player, against="random,greedy", games=arguments.games))
