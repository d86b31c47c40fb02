"""The adapters and the frameworks' own PettingZoo wrappers. The frameworks load only when a test runs."""

import numpy as np
import pytest

import fourfold

pytestmark = pytest.mark.integration
TABLES = [("quarto", {}), ("uno-quatro", {"players": 3}), ("uno-quatro", {"max_turns": 5})]


@pytest.mark.parametrize(("game", "options"), [*TABLES, ("uno-quatro", {"players": 4, "max_turns": 1})])
def test_rllib_episodes_give_every_seat_its_result(game, options, random_actions):
    from ray.rllib.env.multi_agent_episode import MultiAgentEpisode

    from fourfold_lab.adapters.rllib import RLlibEnv

    env = RLlibEnv({"game": game, "on_illegal": "raise", **options})
    for seed in range(10):
        observations, infos = env.reset(seed=seed)
        episode = MultiAgentEpisode(agent_to_module_mapping_fn=lambda *_: "shared")
        episode.add_env_reset(observations=observations, infos=infos)
        while not episode.is_done:
            assert all(env.observation_spaces[name].contains(view) for name, view in observations.items())
            actions = {name: random_actions(view["action_mask"]) for name, view in observations.items()}
            observations, rewards, terminated, truncated, infos = env.step(actions)
            episode.add_env_step(observations, actions, rewards, infos, terminateds=terminated, truncateds=truncated)
        returns = {name: own.get_return() for name, own in episode.agent_episodes.items()}
        assert returns == {name: env.env.rewards[name] for name in returns}
        assert len(returns) == min(len(env.possible_agents), options.get("max_turns", 4))
        assert episode.is_truncated == env.env.truncations["player_0"]


@pytest.mark.parametrize(("game", "options"), TABLES)
def test_tianshou_plays_the_aec_environment(game, options, random_actions):
    from tianshou.env import PettingZooEnv

    env = PettingZooEnv(aec := fourfold.env(game, on_illegal="raise", **options))
    for seed in range(10):
        view, over = env.reset(seed=seed)[0], False
        while not over:
            view, rewards, terminated, truncated, info = env.step(random_actions(np.array(view["mask"])))
            over = terminated or truncated
        assert [reward == 1 for reward in rewards] == [seat == info["winner"] for seat in range(aec.game.players)]


@pytest.mark.parametrize(("game", "options"), TABLES)
def test_torchrl_plays_the_aec_environment(game, options):
    from torchrl.envs import PettingZooWrapper

    env = PettingZooWrapper(fourfold.env(game, on_illegal="raise", **options), use_mask=True, seed=0)
    rollout = env.rollout(2000)
    assert rollout["next", "done"][-1].all()
    assert sum(rollout["next", group, "reward"].sum() for group in env.group_map) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(("game", "options"), TABLES)
def test_the_torchrl_environment_follows_its_specs_and_its_seed(game, options):
    import torch

    from fourfold_lab.adapters.torchrl import TorchRLEnv

    def first_legal(observation, action_mask):
        return action_mask.int().argmax(dim=-1)

    env, rollouts = TorchRLEnv(game, 4, opponent="random", on_illegal="raise", **options), []
    for seed in (1, 1, 2):
        env.set_seed(seed)
        rollouts.append(env.rollout(100, first_legal, break_when_any_done=False))
    assert (rollouts[0] == rollouts[1]).all()
    assert not torch.equal(rollouts[0]["observation"], rollouts[2]["observation"])
    assert rollouts[0]["next", "done"].any(dim=1).all()
    assert not rollouts[0]["next", "reward"][~rollouts[0]["next", "done"]].any()
    assert all(env.observation_spec.is_in(step) for step in rollouts[0].unbind(1))
