import hashlib
import pickle

import numpy as np
import pytest

import fourfold
from fourfold_lab.games.quarto import QuartoKit, exchanges
from fourfold_lab.games.quarto import features as quarto_features
from fourfold_lab.games.uno_quatro import features as uno_features
from fourfold_lab.games.uno_quatro import next_drop
from fourfold_lab.kits import KITS
from fourfold_lab.models.symmetric import UNIT, Encoder


def observations_of(game):
    batch, careful = fourfold.batch(game, 20, seed=1), fourfold.agent("careful", game, seed=0)
    steps = [batch.reset()]
    for _ in range(40):
        steps.append(batch.step(careful.act(*steps[-1][:2])))
    return np.concatenate([step.observation for step in steps])


def row_of(game, position, action):
    rows = Encoder(fourfold.game(game), 2)(fourfold.batch(game, 1).reset(position=position).observation)[0]
    return rows[rows[:, 0] == action + 1][0]


@pytest.mark.parametrize(
    ("name", "digests"),
    [("quarto", ["a4a8a96c5a7f", "1d6d50828da2"]), ("uno-quatro", ["67bca22bb3d3", "015ff6b53164"])],
)
def test_a_version_never_changes_since_checkpoints_depend_on_it(name, digests):
    game = fourfold.game(name)
    encoded = [Encoder(game, version)(observations_of(game)) for version in (1, 2)]
    assert [hashlib.sha256(rows.tobytes()).hexdigest()[:12] for rows in encoded] == digests
    with pytest.raises(fourfold.FourfoldError, match="features' version"):
        Encoder(game, 3)


def test_symmetric_positions_have_the_same_rows(game):
    observations, encoder = observations_of(game), Encoder(game, 2)
    images, _ = game.random_symmetry(observations, seed=0)
    for rows, image_rows in zip(encoder(observations), encoder(images), strict=True):
        assert sorted(rows[:, 1:].tolist()) == sorted(image_rows[:, 1:].tolist())


def test_quarto_answers_agree_with_the_lookahead():
    first = quarto_features.ROW_SIZE
    game = fourfold.game("quarto")
    rows = Encoder(game, 2)(observations_of(game)).reshape(-1, first + exchanges.SIZE)
    gives = rows[(rows[:, first] > 0) & (rows[:, 0] > 16) & rows[:, quarto_features.LOOKAHEAD :][:, :4].any(axis=1)]
    gives = gives[gives[:, quarto_features.BOARD] > UNIT // 4]  # The last give leaves nothing to answer with.
    answers, holding = (gives[:, first + 1 + exchanges.ANSWERS + index] for index in (0, 1))
    wins_in_two, wins_in_one = (gives[:, quarto_features.LOOKAHEAD + rank] > 0 for rank in (2, 3))
    assert wins_in_one.any()
    assert np.array_equal(answers == 0, wins_in_one)
    assert (wins_in_one | wins_in_two)[holding == 0].all()


def test_uno_features_see_that_a_third_in_a_tray_hands_over_a_win():
    """With two reds stacked, whoever adds a third lets the red tile that stays in hand win."""
    gifts = uno_features.ROW_SIZE + next_drop.PLAIN_TILES + 4
    position = "R0,R2/-/-/-/-/-/- R4,G1,B3/Y1,Y2,Y3 0 place"
    keeps_red, spends_red = (row_of("uno-quatro", position, 7 * slot + 6) for slot in (1, 0))
    assert keeps_red[gifts] > 0 == spends_red[gifts]


def test_a_kit_is_asked_for_the_features_of_the_game_with_its_options(monkeypatch):
    class OnlyWithSquares(QuartoKit):
        def features(self, version):
            assert self.game.squares
            return super().features(version)

    monkeypatch.setitem(KITS, "quarto", OnlyWithSquares)
    game = fourfold.game("quarto", squares=True)
    encoder, observations = Encoder(game), observations_of(game)
    rows = encoder(observations)
    assert np.array_equal(pickle.loads(pickle.dumps(encoder))(observations), rows)
