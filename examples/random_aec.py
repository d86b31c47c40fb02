"""Play one game of three-player UNO Quatro at random, through the PettingZoo interface."""

import fourfold

env = fourfold.env("uno-quatro", players=3, render_mode="ansi")
env.reset(seed=0)
for seat, agent in enumerate(env.possible_agents):
    env.action_space(agent).seed(seat)

for agent in env.agent_iter():
    observation, reward, terminated, truncated, info = env.last()
    if terminated or truncated:
        print(f"{agent} is paid {reward:+.1f}")
        env.step(None)
    else:
        env.step(env.action_space(agent).sample(observation["action_mask"]))

print(env.render())
env.close()
