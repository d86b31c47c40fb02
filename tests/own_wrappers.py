"""Users' wrappers, in a module that a subprocess can import."""

import gymnasium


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
