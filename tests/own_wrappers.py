"""Users' wrappers, in a module that a subprocess can import."""

import gymnasium
import numpy as np


class Halving(gymnasium.Wrapper):
    def step(self, action):
        observation, *others = self.env.step(action)
        return observation / 2, *others


class Shaping(gymnasium.Wrapper):
    steps = 0

    def step(self, action):
        observation, reward, *others = self.env.step(action)
        self.steps += 1
        return observation, reward + 0.01, *others


class Logging(gymnasium.Wrapper):
    """Writes each game's result to a file."""

    def __init__(self, env, path):
        super().__init__(env)
        self.path = path

    def step(self, action):
        result = self.env.step(action)
        if result[2]:
            with self.path.open("a") as file:
                print(result[1], file=file)
        return result


class Reseeding(gymnasium.Wrapper):
    """Seeds each game from its own generator, the environment's and the global one."""

    def __init__(self, env):
        super().__init__(env)
        self.own = np.random.default_rng(0)

    def reset(self, *, seed=None, options=None):
        if seed is None:
            seed = int(self.own.integers(999) + self.np_random.integers(999) + np.random.randint(999))
        return self.env.reset(seed=seed, options=options)


class Narrowing(gymnasium.Wrapper):
    def action_masks(self):
        return without_first(self.env)


def without_first(env):
    """Forbid the first legal action, if there is another."""
    mask = env.unwrapped.action_masks()
    mask[mask.argmax()] = mask.sum() == 1
    return mask
