"""`quarto_v0` and `uno_quatro_v0` are what PettingZoo's users expect of a game's module."""

import copy
import pickle
import subprocess
import sys

import pytest
from pettingzoo.test import api_test, seed_test

import fourfold
from fourfold import quarto_v0, uno_quatro_v0

each_module = pytest.mark.parametrize(
    ("module", "name", "options"),
    [(quarto_v0, "quarto", {"squares": True}), (uno_quatro_v0, "uno-quatro", {"players": 3})],
    ids=["quarto", "uno-quatro"],
)


@each_module
def test_both_names_make_the_game_with_its_options(module, name, options):
    for make in (module.env, module.raw_env):
        env = make(render_mode="ansi", observation="lookahead", **options)
        assert (env.game, env.render_mode, env.observation) == (fourfold.game(name, **options), "ansi", "lookahead")
        assert f"fourfold.{env.metadata['name']}" == module.__name__
    api_test(module.env(**options), num_cycles=50)
    seed_test(module.env, num_cycles=20)


@each_module
def test_a_copy_goes_on_as_the_original(module, name, options):
    env = module.env(**options)
    env.reset(seed=1)
    copies = [env.clone(), copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    action = env.last()[0]["action_mask"].argmax()
    for each in (env, *copies):
        each.step(action)
    assert {each.position() for each in copies} == {env.position()}


@each_module
def test_the_docstring_is_true_to_the_game(module, name, options):
    game = fourfold.game(name)
    assert f"{game.action_count} actions" in module.__doc__
    assert f"{game.observation_size} values" in module.__doc__
    for word in [*game.declared(), *(field.name for field in game.fields)]:
        assert f"`{word}`" in module.__doc__


def test_they_load_only_when_they_are_asked_for():
    code = """
import sys, fourfold
assert not {"numba", "fourfold.quarto_v0"} & sys.modules.keys()
assert fourfold.quarto_v0.env
from fourfold import uno_quatro_v0
assert not {"torch", "fourfold_lab"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True)
