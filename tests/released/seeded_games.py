"""Seeded games through every interface, as digests. It uses only released names."""

import hashlib

import gymnasium
import numpy as np

import fourfold
import fourfold_lab

GAMES = {
    "quarto": ("quarto", "fourfold/Quarto-v0", {}),
    "quarto-squares": ("quarto", "fourfold/Quarto-v0", {"squares": True}),
    "uno-quatro": ("uno-quatro", "fourfold/UnoQuatro-v0", {}),
    "uno-quatro-3": ("uno-quatro", "fourfold/UnoQuatro-v0", {"players": 3, "win_before_action": True}),
}


def choose(rng, masks):
    return np.argmax(masks * (1 + rng.random(np.shape(masks))), axis=-1)


def aec(name, _id, options, rng):
    env = fourfold.env(name, **options)
    for seed in (5, None, None):
        env.reset(seed=seed)
        for _ in env.agent_iter():
            view, reward, terminated, truncated, _ = env.last()
            yield view["observation"], reward
            env.step(None if terminated or truncated else choose(rng, view["action_mask"]))


def batch(name, _id, options, rng):
    games = fourfold.batch(name, 8, seed=5, **options)
    step = games.reset()
    for _ in range(60):
        step = games.step(choose(rng, step.action_mask))
        yield step


def single(_name, env_id, options, rng):
    for opponent, count in (("random", 20), ("greedy", 20), ("careful", 4), ("mcts@20", 2)):
        env = gymnasium.make(env_id, opponent=opponent, **options)
        for index in range(count):
            (observation, info), over = env.reset(seed=None if index else 5), False
            while not over:
                observation, reward, terminated, truncated, info = env.step(choose(rng, info["action_mask"]))
                over = terminated or truncated
                yield observation, reward, info["seat"], info["winner"]


def vector(_name, env_id, options, rng):
    envs = gymnasium.make_vec(env_id, 6, **options)
    infos = envs.reset(seed=5)[1]
    for _ in range(40):
        *step, infos = envs.step(choose(rng, infos["action_mask"]))
        yield step


def sb3(name, _id, options, rng):
    for random_openings in (False, True):
        env = fourfold_lab.VersusVecEnv(name, 6, seed=5, random_openings=random_openings, **options)
        env.set_opponents(["random", "greedy"], [1, 2])
        env.seed(5)
        yield [env.reset()]
        for _ in range(30):
            yield env.step(choose(rng, env.action_masks()))[:3]


def evaluation(name, _id, options, _rng):
    agents = ["careful", "mcts@30", *(["perfect"] if name == "quarto" else [])]
    results = [fourfold_lab.evaluate("greedy", name, "random", 600, 5, **options).results[0]]
    results += [fourfold_lab.evaluate(agent, name, "careful", 12, 5, **options).results[0] for agent in agents]
    for result in results:
        yield result.wins, result.draws, result.distinct_games, [seat.wins for seat in result.by_seat]


INTERFACES = {play.__name__: play for play in (aec, batch, single, vector, sb3, evaluation)}


def digest(interface, game):
    hashed = hashlib.sha256()
    for step in INTERFACES[interface](*GAMES[game], np.random.default_rng(5)):
        for value in step:
            hashed.update(np.asarray(value, np.float32).tobytes())
    return hashed.hexdigest()[:16]


def middle_games(game, count=4):
    games, rng = fourfold.batch(game, count, seed=5), np.random.default_rng(5)
    step = games.reset()
    for _ in range(11):
        step = games.step(choose(rng, step.action_mask))
    return step.observation, step.action_mask


def answers(name, game=None, **loading):
    """A model's priors of the first legal action, and its values. Unlike its choices, these do not hang on ties."""
    agent = fourfold.agent(name, game, **loading)
    observations, masks = middle_games(agent.game)
    priors, values = agent.evaluate(observations, masks)
    return [*priors[np.arange(4), masks.argmax(axis=1)].tolist(), *values.reshape(4, -1)[:, 0].tolist()]


def game_named(key):
    name, _, options = GAMES[key]
    return fourfold.game(name, **options)
