"""The captions of a GIF, in any script and of any length. The tests make the fonts that the machine is to have."""

import dataclasses
import io

import numpy as np
import pytest

import fourfold
from commands import run_here
from fourfold_lab.evaluation.records import GameRecord
from fourfold_lab.play import gif, replay_list

font_manager = pytest.importorskip("matplotlib.font_manager")
images = pytest.importorskip("PIL.Image")
lettering = pytest.importorskip("fourfold_lab.play.lettering")

WHITE = (255, 255, 255)
GAME = GameRecord(
    game=fourfold.game("quarto"),
    agents=("模", "型"),
    actions=(3,),
    positions=("135./c.../.a../e078 9", "1359/c.../.a../e078 -"),
    end="won",
    seat=0,
)


@pytest.fixture(autouse=True)
def fonts(tmp_path, monkeypatch):
    """Return a folder that holds all of the machine's fonts. It is empty at first."""
    folder = tmp_path / "fonts"
    folder.mkdir()
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [str(path) for path in folder.iterdir()])
    return folder


def write_font(path, letters):
    """Each letter is a block, 12 pixels wide and 9 high in a caption."""
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    for corner in ((0, 600), (800, 600), (800, 0)):
        pen.lineTo(corner)
    pen.closePath()
    font = FontBuilder(unitsPerEm=1000)
    font.setupGlyphOrder([".notdef", "block"])
    font.setupCharacterMap({ord(letter): "block" for letter in letters})
    font.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "block": pen.glyph()})
    font.setupHorizontalMetrics({".notdef": (1000, 0), "block": (1000, 0)})
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": path.stem, "styleName": "Regular"})
    font.setupOS2()
    font.setupPost()
    font.save(path)


def drawn(text):
    return lettering.Lettering([text], 768).draw(text, WHITE)


def ink(text):
    """Return which pixels are lit, without the margins."""
    lit = drawn(text)[..., 0] > 128
    rows, columns = np.nonzero(lit)
    return lit[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]


def test_a_letter_is_drawn_from_any_font_of_the_machine_that_has_it(fonts):
    write_font(fonts / "chinese.ttf", "模")
    write_font(fonts / "korean.ttf", "한")
    letters = lettering.Lettering(["a 模한型"], 768)
    assert letters.rows("a 模한型", 1) == ["a 模한\\u578b"]
    assert letters.missing == "型"
    for letter in "模한":
        assert np.array_equal(ink(letter), np.ones((9, 12)))


def test_a_damaged_font_and_one_of_last_resort_are_passed_over(fonts):
    (fonts / "damaged.ttf").write_bytes(b"no font")
    write_font(fonts / "last-resort.ttf", "模型\U0010ffff")
    assert lettering.Lettering(["模型"], 768).rows("模型", 1) == ["\\u6a21\\u578b"]


def test_european_hebrew_and_arabic_letters_need_no_font_of_the_machine():
    text = "ö o\u0308 ł Ж λ א ب"
    assert lettering.Lettering([text], 768).rows(text, 1) == ["ö ö ł Ж λ א ب"]


def test_letters_are_joined_and_ordered_as_their_script_is_written():
    initial_then_final = "\ufe91\ufe90"
    assert np.array_equal(drawn("بب"), drawn(initial_then_final))
    forced_left_to_right = "\u202dבא\u202c won"
    assert np.array_equal(drawn("אב won"), drawn(forced_left_to_right))


def test_a_gif_says_which_letters_it_could_not_draw(holding, fonts, tmp_path, caplog):
    def draw(*agents):
        caplog.clear()
        done = run_here("replay", holding(dataclasses.replace(GAME, agents=agents)), "--gif", tmp_path / "game.gif")
        assert done.returncode == 0
        return (tmp_path / "game.gif").read_bytes(), done.stderr + caplog.text

    with_codes, said = draw("模", "型")
    assert "No font was found for '型模'" in said
    assert with_codes == draw("\\u6a21", "\\u578b")[0] != draw("型", "模")[0]
    write_font(fonts / "chinese.ttf", "模型")
    with_letters, said = draw("模", "型")
    assert with_letters != with_codes
    assert "No font" not in said


@pytest.mark.parametrize("name", ["a/long-path/" * 20, "W" * 200, "模" * 100], ids=["path", "wide", "chinese"])
def test_a_long_caption_takes_more_rows_and_loses_no_letter(fonts, name):
    write_font(fonts / "chinese.ttf", "模")
    letters = lettering.Lettering([name], 768)
    rows = letters.rows(name, 12)
    assert "".join(rows) == name
    for row in rows:
        margin = letters.draw(row, WHITE)[:, -20:]
        assert (margin == margin[0, 0]).all()


def test_a_gif_shows_the_end_of_a_long_label_and_outlives_an_endless_one(holding):
    def draw(name):
        games = replay_list.ReplayList(holding(dataclasses.replace(GAME, agents=("a", name))))
        return gif.draw_gif(games.open(1), 0)

    assert draw("long-" * 50 + "1") != draw("long-" * 50 + "2")
    assert images.open(io.BytesIO(draw("W" * 100_000))).height < 1500


def test_a_narrow_picture_is_widened_for_its_captions(holding, monkeypatch):
    monkeypatch.setattr(type(GAME.game), "draw_picture", lambda *_: np.zeros((30, 30, 3), np.uint8))
    drawn_gif = gif.draw_gif(replay_list.ReplayList(holding(GAME)).open(1), 0)
    assert images.open(io.BytesIO(drawn_gif)).width == lettering.LEAST_WIDTH
