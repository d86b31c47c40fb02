import contextlib

import pytest

import fourfold
from fourfold.core.errors import FourfoldError
from fourfold_lab.evaluation.position_files import read_positions

A, B = "..02/..e6/d.../.... 1", "6..a/..../.0.b/.... -"
UNO = ["R0,R2/-/G2s/-/-/-/- R4,G1,B5m/Y0s,Y3,B1 0 place", "-/-/-/-/-/-/- R0,R2m,G1/Y1,Y2,Y3 1 place"]


@pytest.fixture
def read(tmp_path):
    def read(content, column=None, game="quarto"):
        path = tmp_path / "mine.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_positions(path, fourfold.game(game), column)

    return read


@pytest.mark.parametrize(
    "content",
    [
        f"{A}\n{B}",
        f"\ufeff{A}\r\n\r\n  {B.upper()}  \r\n",
        f"position\tvalue\r\n{A}\t0\r\n{B}\t0\r\n".encode("utf-16"),
        f"note;Position\ncafé;{A}\n;\nx, y;{B}\n".encode("cp1252"),
        f'# my "best\n{A} # a draw\n# {A}\n{B}\n',
        f'sep=,\nSaved 01/02/2024,,\n\nid,board,note\n1,"{A}","two\nlines, too"\n2, {B} ,\n,,\n',
        f"Positions\nid,board\n1,{A}\nid,board\n2,{B}\n",
        f"Positions\nposition\n{A}\nposition\n{B}\n",
        f"#,before,position\n1,{B},{A}\n2,{A},{B}\n",
        f"| id | position |\n| --- | --- |\n| 1 | {A} |\n| 2 | {B} |\n",
        f"{A}\n{B}\n".replace("...", "…").replace(" -", "\N{NO-BREAK SPACE}–"),
        f"{A},0\r{B},0\r",
        f"name,position\n#1,{A}\n#note\n# a note, with a comma\n#2,{B}\n",
        f"#1;{A}\n#2;{B}\n",
        f"My traps, 01/02/2024\n\n{A}\n#{B}\n{B}\n",
        f"{A}\n{B}\n".replace("...", "…").encode("cp1252"),
        f"Positions...\n=========\n2024-01-02 10:30:00\nFrom https://example.org/a/b\n{A}\n{B}\n",
        f"Positions\nboard,value\n{A},0\n{B},-1.5e-3\n",
        f'"two\nlines",{A}\nx,{B}\n',
        f"id,s0\n1,{A}\n2,{B}\n",
        f"局面\n{A}\n{B}\n",
        f"trap #1,{A}\ntrap #2,{B}\n",
        f"position,after,values\n{A},{B},--..==..\n{B},{A},\n",
        f'"# saved, with its quotes",,\n#,,\n1,{A},\n2,{B},\n',
    ],
)
def test_reads_files_as_people_save_them(read, content, caplog):
    assert read(content) == [A, B]
    assert not caplog.text


@pytest.mark.parametrize(
    "content",
    [
        f"{A}\n#{B}\n",
        f"#1 {B}\n{A}\n",
        f"# 1. {B}\n{A}\n",
        f"{A} # {B}\n",
        f"{A} # or,{B}\n",
        f"1\t{A}\t# {B}\n",
        f"{A},0 # {B}\n#{B},1\n",
        f"1,{A}\n# trap 2,{B}\n##3,{B}\n",
        f"position,after\n#{B},{B}\n{A},{B}\n",
    ],
)
def test_a_comment_may_hold_a_position(read, content, caplog):
    assert read(content) == [A]
    assert not caplog.text


@pytest.mark.parametrize("layout", ["{}\n{}\n", 'name,position\n#1,"{}"\n#2,"{}"\n', "a;{}\nb;{}", '"{}"\n"{}"'])
def test_positions_that_hold_commas_and_spaces(read, layout):
    assert read(layout.format(*UNO), game="uno-quatro") == UNO
    with pytest.raises(FourfoldError, match=r"line [12]: .*phase"):
        read(layout.format(UNO[0].replace("place", "plase"), UNO[1]), game="uno-quatro")


def test_a_column_can_be_chosen(read):
    content = f"before,after\n{A},{B}\n"
    assert read(content, "After") == read(content, "2") == [B]
    assert read(f"name,модель\nx,{A}\n", "модель") == [A]
    with pytest.raises(FourfoldError, match=r"columns 1 and 2 .* --column"):
        read(content)
    with pytest.raises(FourfoldError, match="Did you mean 'after'"):
        read(content, "aftr")
    assert read(f"{A},{B}\n", 2) == [B]


def test_a_number_that_is_also_a_heading_must_mean_one_column(read):
    assert read(f",0,1\nx,{A},{B}\n", "1") == read(f"1,2\n{A},{B}\n", "2") == [B]
    with pytest.raises(FourfoldError, match=r"line 1: .*number of one column"):
        read(f"0,1\n{A},{B}\n", "1")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{A}\n\n# note\n00../..../..../.... -\n", "line 4: .*more than once"),
        (f"..../..../.... -\n{A}\n", "line 1: .*four rows"),
        (f"{A[:-2]}\n{B}\n", "line 1: .*piece in hand"),
        (f"position\noops\n{A}\n", "line 2: .*oops"),
        (f'id,position,note\n1,{A},"two\nlines"\n2,,lost\n', "line 4: column 2 holds no position"),
        (f"{A}\n0123/..../..../.... 4\n", "line 2: .*finished"),
        (f'{A},"open\n{B},x\n', "line 1: .*quotes"),
        ("position\nnothing\n", "line 2: bad Quarto position 'nothing'"),
        (f"0123 4567 89ab .... 1\n{A}\n", "line 1: bad Quarto position"),
        (f"..02..e6d.......1\n{A}\n", "line 1: bad Quarto position"),
        (f"trap,..02-..e6-d...-.... 1\nother,{A}\n", "line 1: bad Quarto position"),
        (f"name,position\n#1,..02\n#2,{A}\n", "line 2: bad Quarto position"),
        (f"position,position\n{A},{B}\n", "line 1: columns 1 and 2 are both headed"),
        (f"before,position\n{A},\n{A},{B}\n", "line 2: column 2 holds no position"),
        (f"My traps\nboard\n{UNO[0]}\n", "line 3: bad Quarto position"),
        (f"position,after\n#{A},{B}\n", "empty"),
        ("position\n", "empty"),
        ("", "empty"),
        (b"PK\x03\x04\x00\x00", "not text"),
    ],
)
def test_a_bad_row_is_named_by_its_line(read, content, message):
    with pytest.raises(FourfoldError, match=message):
        read(content)


def test_a_row_numbered_with_a_space_is_kept_and_a_position_that_spells_words_is_no_title(tmp_path):
    game, position, path = fourfold.game("quarto"), "..02/..e6/d.../.... 1", tmp_path / "mine.csv"
    path.write_text(f"# 2 rows\nname,position\n#1,{position}\n# 2,{position}\n")
    assert read_positions(path, game) == [position] * 2
    path.write_text(f"bead/face/..../.... x\n{position}\n")
    with pytest.raises(fourfold.FourfoldError, match="line 1"):
        read_positions(path, game)


@pytest.mark.parametrize("content", [f",0\n0,{A}\n1,{B}\n", f"0\n{A}\n{B}\n"], ids=["with its index", "without"])
def test_a_series_that_pandas_wrote_is_read(read, content):
    assert read(content) == [A, B]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (f"{A},{B}\n{A}\n", 1),
        (f"{A}\n{A},{B}\n", 2),
        (f"{A}\n{A} {B}\n", 2),
        (f"{A},0\n{A},{B[1:]}\n", 2),
        (f"{A},0\n{A},1;{B}\n", 2),
        (f"position\n{A}\n{A},{B}\n", 3),
        (f"position,note,\n{A},,{B}\n", 2),
        (f"x;{B}\nid,position\n1,{A}\n2,{A}\n", 1),
        (f"The first of the traps that we found: {B}\n{A}\n", 1),
        (f"Trap #1 {B}\n{A}\n", 1),
        (f"the first of the traps {B[1:]}\nposition\n{A}\n", 1),
        (f"0123/4567/89abcde. f\n{A}\n", 1),
        (f"1,{A}\n#2,{B}\n", 2),
        (f"# 1,{B}\n2,{A}\n", 1),
        (f"#1,{A}\n#2,\n", 2),
        (f'{A},0\n#note,"open\n{B},0\n', 2),
    ],
)
def test_what_could_be_a_lost_position_is_refused_with_its_line(read, content, line):
    with pytest.raises(FourfoldError, match=f"line {line}: "):
        read(content)


@pytest.mark.parametrize(
    ("game", "position"), [("quarto", A), ("quarto", "bd.a/fe.c/1.2./.3.4 -"), *(("uno-quatro", text) for text in UNO)]
)
def test_no_slip_of_one_key_makes_a_first_position_a_title(read, game, position):
    for at in range(len(position)):
        for typed in ("", "x", " ", ",", ";", "/"):
            mistyped = position[:at] + typed + position[at + 1 :]
            with contextlib.suppress(FourfoldError):
                assert len(read(f"{mistyped}\n{position}\n", game=game)) == 2, mistyped


@pytest.mark.parametrize("content", [f"#NAME?\n{UNO[0]}\n", f"{UNO[0]}\n#NAME?\n"])
def test_a_position_that_a_spreadsheet_took_for_a_formula_is_no_comment(read, content):
    with pytest.raises(FourfoldError, match=r"line \d: .*#NAME"):
        read(content, game="uno-quatro")
