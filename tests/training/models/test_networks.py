import itertools

import numpy as np
import pytest
import torch

import fourfold
from fourfold.games.uno_quatro.layout import SWAP_PAIRS
from fourfold_lab.games.quarto import features as quarto_features
from fourfold_lab.games.uno_quatro import features as uno_features
from fourfold_lab.models.architectures import Architecture
from fourfold_lab.models.network_agent import NetworkAgent
from fourfold_lab.models.networks import new_network
from fourfold_lab.models.symmetric import UNIT, Encoder


def agent_for(game, network="symmetric", **options):
    made = new_network(game, Architecture(network, 32, 2), seed=0)
    with torch.no_grad():
        for parameter in made.parameters():
            parameter *= 3
    return NetworkAgent(made, seed=0, **options)


def varied_positions(game, count=150):
    batch, greedy = fourfold.batch(game, count, seed=0), fourfold.agent("greedy", game, seed=0)
    step = batch.reset()
    for played in range(30):
        step = batch.step(greedy.act(step.observation, step.action_mask), where=np.arange(count) % 30 > played)
    return [batch.position(row) for row in range(count)]


def view(game, position):
    step = fourfold.batch(game, 1).reset(position=position)
    return step.observation, step.action_mask


def action_rows(game, position):
    return {int(row[0]) - 1: row for row in Encoder(game)(view(game, position)[0])[0] if row[0]}


def test_quarto_features_are_the_same_under_every_kind_of_symmetry():
    game, rng = fourfold.game("quarto"), np.random.default_rng(0)
    orders = [order for order in itertools.permutations(range(4)) if order[0] + order[3] == 3]
    for position in varied_positions(game):
        rows = orders[rng.integers(8)]
        columns = rows[:: rng.choice([1, -1])]
        cells = np.array([[4 * row + column for column in columns] for row in rows])
        cells = (cells.T if rng.integers(2) else cells).ravel()
        bits, flip = rng.permutation(4), rng.integers(16)
        pieces = [sum((piece >> old & 1) << new for new, old in enumerate(bits)) ^ flip for piece in range(16)]
        renamed = position.translate({ord(f"{old:x}"): f"{new:x}" for old, new in enumerate(pieces)})
        board = np.array(list(renamed[:-2].replace("/", "")))[np.argsort(cells)].reshape(4, 4)
        twin = action_rows(game, "/".join(map("".join, board)) + renamed[-2:])
        for action, row in action_rows(game, position).items():
            assert row[1:].tolist() == twin[cells[action] if action < 16 else 16 + pieces[action - 16]][1:].tolist()


@pytest.mark.parametrize("players", [2, 4])
def test_uno_features_are_the_same_when_mirrored_and_renamed(players):
    game, renaming = fourfold.game("uno-quatro", players=players), str.maketrans("RGYB012345", "YRBG350142")
    twin_game = fourfold.game(game, tiles=[tile.translate(renaming) for tile in game.tiles])
    for position in varied_positions(game):
        trays, hands, seat, phase = position.split()
        phase = f"push:{8 - int(phase[-1])}" if phase.startswith("push") else phase.translate(renaming)
        twin = f"{'/'.join(trays.split('/')[::-1])} {hands}".translate(renaming) + f" {seat} {phase}"
        rows, twin_rows = action_rows(game, position), action_rows(twin_game, twin)
        assert sorted(row[1:].tolist() for row in rows.values()) == sorted(r[1:].tolist() for r in twin_rows.values())


def test_quarto_features_mark_wins_and_losing_gives():
    game, kind = fourfold.game("quarto"), quarto_features.KIND
    assert [a for a, row in action_rows(game, "013./..../..../.... 2").items() if row[kind + 1]] == [3]
    gives = action_rows(game, "013./..../..../.... -")
    assert [action - 16 for action, row in gives.items() if not row[kind + 2]] == [12, 13, 14, 15]
    assert all(row[quarto_features.SAFE + 3] == UNIT for action, row in gives.items() if action >= 16 + 12)


def test_uno_features_mark_the_winning_swap():
    rows = action_rows(fourfold.game("uno-quatro"), "R0/R2/R4/-/G1s/-/R5 Y3,B0/G3,Y1,B1 0 swap")
    assert [SWAP_PAIRS[action - 26] for action, row in rows.items() if row[uno_features.ENDINGS]] == [(3, 6)]


@pytest.mark.parametrize("network", ["symmetric", "mlp"])
@pytest.mark.parametrize("game", [fourfold.game("quarto"), fourfold.game("uno-quatro", players=3)], ids=str)
def test_priors_are_legal_and_a_row_does_not_depend_on_its_batch(game, network):
    agent = agent_for(game, network)
    observations, masks = map(np.concatenate, zip(*(view(game, p) for p in varied_positions(game, 30)), strict=True))
    priors, values = agent.evaluate(observations, masks)
    assert values.shape == (30, game.players)
    assert not priors[~masks].any()
    np.testing.assert_allclose(priors.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(agent.evaluate(observations[7:8], masks[7:8])[0][0], priors[7], atol=1e-4)
    assert (priors[np.arange(30), agent.act(observations, masks.astype(np.int8))] == priors.max(axis=1)).all()
    assert agent.act(observations[:0], masks[:0]).shape == (0,)


def test_sampling_follows_the_priors_from_the_agents_own_stream():
    game = fourfold.game("quarto")
    agent, before = agent_for(game, sample=True), torch.get_rng_state()
    observations, masks = (np.repeat(array, 3000, axis=0) for array in view(game, "013./.c../..../.... -"))
    shares = np.bincount(agent.act(observations, masks), minlength=32) / 3000
    np.testing.assert_allclose(shares, agent.evaluate(observations[:1], masks[:1])[0][0], atol=0.03)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("game", [fourfold.game("quarto"), fourfold.game("uno-quatro")], ids=str)
def test_observations_that_no_game_produces_are_refused(game):
    rng, agent = np.random.default_rng(0), agent_for(game)
    masks = np.ones((1, game.action_count), bool)
    for high in (1, 2, 128):
        with pytest.raises(fourfold.FourfoldError, match="not an observation"):
            agent.act(rng.integers(1 - high, high, (1, game.observation_size)), masks)
