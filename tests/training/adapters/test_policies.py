import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import fourfold
import fourfold_lab
from fourfold_lab import VersusVecEnv, load_maskable_ppo
from fourfold_lab.adapters.modules import ActorCritic
from fourfold_lab.models.network_agent import sample_positions
from paths import FIXTURES

QUICK = {"n_steps": 16, "batch_size": 32, "n_epochs": 1, "seed": 0}


def test_the_game_comes_from_the_environment():
    env = VecNormalize(VersusVecEnv("uno-quatro", 4, players=3, on_illegal="raise"), norm_obs=False)
    model = load_maskable_ppo("pretrained", env, game="uno-quatro", **QUICK).learn(64)
    assert model.policy.network.game.players == 3


@pytest.mark.parametrize(
    ("name", "env", "game", "cause"),
    [
        (FIXTURES / "released/0.1.0/run-ppo", lambda: VersusVecEnv("uno-quatro", 2), None, "for 3 players, not 2"),
        ("pretrained", lambda: VersusVecEnv("uno-quatro", 2, players=3), fourfold.game("uno-quatro"), "plays uno"),
        ("pretrained", lambda: VersusVecEnv("uno-quatro", 2), "quarto", "not quarto-v0"),
        ("pretrained", lambda: VecNormalize(VersusVecEnv("quarto", 2)), None, "norm_obs=False"),
        ("pretrained", lambda: gymnasium.make("CartPole-v1"), "quarto", "one of fourfold's"),
    ],
)
def test_a_mismatch_is_refused(name, env, game, cause):
    with pytest.raises(fourfold.FourfoldError, match=cause):
        load_maskable_ppo(name, env(), game=game)


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        (lambda: VersusVecEnv("uno-quatro", 2, players=3), "another game"),
        (lambda: VecNormalize(VersusVecEnv("uno-quatro", 2)), "norm_obs=False"),
    ],
)
def test_a_mismatch_that_comes_later_is_refused_too(env, cause):
    model, other = load_maskable_ppo("pretrained", VersusVecEnv("uno-quatro", 2), **QUICK), env()
    other.observation_space = model.observation_space  # As a wrapper may leave it.
    model.set_env(other)
    with pytest.raises(fourfold.FourfoldError, match=cause):
        model.learn(32)


def test_the_masks_given_are_obeyed(random_actions):
    policy = load_maskable_ppo("pretrained", game="quarto").policy
    observations, masks = sample_positions(policy.network.game, 100)
    for allowed in (random_actions(masks), random_actions(~masks)):
        only = np.eye(32, dtype=bool)[allowed]
        assert np.array_equal(policy(torch.tensor(observations), action_masks=only)[0], allowed)
        assert np.array_equal(policy.predict(observations, action_masks=only)[0], allowed)


@pytest.mark.parametrize(
    ("env_id", "options"), [("Quarto", {"squares": True}), ("UnoQuatro", {"players": 3, "max_turns": 9})]
)
def test_board_policy_trains_and_its_zip_plays_without_trust(tmp_path, env_id, options):
    env = make_vec_env(f"fourfold/{env_id}-v0", 2, env_kwargs={"on_illegal": "raise", **options})
    model = MaskablePPO(fourfold_lab.BoardPolicy, env, **QUICK)
    before = model.policy.parameters_to_vector()
    model.learn(32).save(tmp_path / "board.zip")
    assert not np.array_equal(model.policy.parameters_to_vector(), before)
    agent = fourfold.agent(tmp_path / "board.zip")
    assert agent.game.changed_options == {name: options[name] for name in options.keys() - {"max_turns"}}
    observations, masks = sample_positions(agent.game, 40)
    again = MaskablePPO.load(tmp_path / "board.zip").policy.get_distribution(torch.tensor(observations), masks)
    np.testing.assert_allclose(agent.evaluate(observations, masks)[0], again.distribution.probs.detach(), atol=1e-5)


@pytest.mark.parametrize("network", ["symmetric", "board", "mlp"])
def test_actor_critic_runs_in_any_precision_and_is_never_traced_wrongly(network):
    module = ActorCritic("quarto", network, width=8)
    observations, masks = map(torch.tensor, sample_positions(module.game, 20))
    logits = module(observations)[0][masks]
    with torch.autocast("cpu"):
        assert torch.allclose(
            module(observations)[0][masks].float(), logits, atol=0.05 * max(1, logits.abs().max().item())
        )
    if network == "mlp":
        assert torch.equal(torch.jit.trace(module, observations.flip(0))(observations)[0][masks], logits)
    else:
        with pytest.raises(fourfold.FourfoldError, match="trace would freeze"):
            torch.jit.trace(module, observations)
    assert torch.allclose(module.double()(observations)[0][masks], logits.double(), atol=1e-4)
