import numpy as np
import pytest
import torch

import fourfold
from fourfold_lab import evaluate, train
from fourfold_lab.kits import kit_for


def board_network(game):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        module = kit_for(game).board_network(16, 1)
    with torch.no_grad():
        module.head[-1].weight *= 20
    return module


def played(game, count=40, actions=30):
    """Return a batch, and its last step, with games at every stage and some that are over."""
    batch, greedy = fourfold.batch(game, count, seed=0, autoreset=False), fourfold.agent("greedy", game, seed=0)
    step = batch.reset()
    for done in range(actions):
        rows = np.flatnonzero(step.action_mask.any(axis=1) & (np.arange(count) % actions > done))
        step = batch.step(greedy.act(step.observation[rows], step.action_mask[rows]), where=rows)
    return batch, step


def tensors(observations, masks):
    return torch.tensor(observations, dtype=torch.float32), torch.tensor(masks)


def test_every_way_of_running_it_gives_the_same_finite_numbers(game):
    module, inputs = board_network(game), tensors(*played(game)[1][:2])
    over = ~inputs[1].any(dim=1)
    assert 0 < over.sum() < len(over)
    logits, values = module(*inputs)
    assert (logits.shape, values.shape) == (inputs[1].shape, over.shape)
    assert ((logits > -1e6) == inputs[1]).all()
    assert not values[over].any()

    def check(outputs, rows=slice(None), tolerance=1e-4):
        for found, expected in zip(outputs, (logits, values), strict=True):
            torch.testing.assert_close(found.float(), expected[rows], atol=tolerance, rtol=tolerance)

    for rows in (over, slice(7, 8), slice(0)):
        check(module(*(each[rows] for each in inputs)), rows)
    with pytest.warns(DeprecationWarning, match="torch.jit"):
        traced = torch.jit.trace(module, tuple(each[:3] for each in inputs))
    check(traced(*inputs))
    with torch.autocast("cpu"):
        check(module(*inputs), tolerance=0.5)
    check(module.double()(inputs[0].double(), inputs[1]))


def test_symmetric_positions_get_the_same_numbers(game):
    module, step = board_network(game), played(game)[1]
    observations, masks = (each[step.action_mask.any(axis=1)] for each in step[:2])
    images, action_map = game.random_symmetry(observations, seed=0)
    image_masks = np.zeros_like(masks)
    np.put_along_axis(image_masks, action_map, masks, axis=1)
    logits, values = module(*tensors(observations, masks))
    image_logits, image_values = module(*tensors(images, image_masks))
    torch.testing.assert_close(image_logits.gather(1, torch.tensor(action_map)), logits, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(image_values, values, atol=1e-4, rtol=1e-4)


def test_squares_are_lines_only_in_their_game():
    """The pieces make three corners of a square, and then lie apart. They share the same rows and columns."""
    for squares in (False, True):
        game = fourfold.game("quarto", squares=squares)
        steps = [
            fourfold.batch(game, 1).reset(position=text) for text in ("01../2.../..../.... -", "0.1./..../2.../.... -")
        ]
        first, second = (board_network(game)(*tensors(*step[:2]))[0] for step in steps)
        assert torch.allclose(first, second, atol=1e-4) != squares


def test_uno_quatro_reads_the_very_board_that_an_action_leaves(monkeypatch, random_actions):
    from fourfold_lab.games.uno_quatro import board

    game, boards, count = fourfold.game("uno-quatro"), [], board._count_windows
    monkeypatch.setattr(board, "_count_windows", lambda cells: boards.append(cells) or count(cells))
    module, batch, taken = board_network(game), fourfold.batch(game, 100, seed=0), set()
    step = batch.reset()
    for _ in range(25):
        actions = random_actions(step.action_mask)
        module(*tensors(step.observation, np.eye(game.action_count, dtype=bool)[actions]))
        step = batch.step(actions)
        read, live = boards.pop().reshape(7, 6, 100, 10).permute(2, 3, 0, 1).numpy() == 2, ~step.terminated
        assert np.array_equal(read[live], game.views(step.observation)["board"][live, :10])
        taken |= set(actions.tolist())
    assert taken >= {*range(21), *range(25, 48)}


@pytest.mark.slow
def test_it_starts_as_a_weak_player_and_learns(tmp_path):
    run = train("quarto", tmp_path, network="board", steps=30_000, n_envs=64, evaluations=1, eval_games=2)
    untrained, trained = sorted((run.path / "checkpoints").iterdir())
    assert evaluate(untrained, against="greedy", games=200).results[0].score < 0.4
    assert evaluate(trained, against="greedy", games=200).results[0].score > 0.6


def test_alphazero_trains_it_for_three_players(tmp_path):
    settings = {"n_envs": 4, "num_simulations": 2, "evaluations": 1, "eval_games": 3, "eval_against": "random"}
    run = train("uno-quatro", tmp_path, algo="alphazero", network="board", players=3, steps=1, **settings)
    assert run.history[-1]["value_loss"] > 0
    assert evaluate(f"{run.path}@4", against="random", games=3).game.players == 3
