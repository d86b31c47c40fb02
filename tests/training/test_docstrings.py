import inspect
import re

import pytest

import fourfold
from fourfold_lab.trainers.config import TRAINERS


def explained(target):
    return re.findall(r"(?m)^    \**(\w+): ", inspect.getdoc(target))


@pytest.mark.parametrize(
    "kind", [*TRAINERS.values(), *(type(fourfold.game(name)) for name in ("quarto", "uno-quatro"))]
)
def test_a_class_has_its_own_summary_and_lists_each_option_once(kind):
    assert explained(kind) == list(kind.declared())
    assert inspect.getdoc(kind).splitlines()[0] not in inspect.getdoc(kind.__base__)


def test_an_option_shows_its_default_unless_that_is_a_list():
    text = inspect.getdoc(type(fourfold.game("uno-quatro")))
    assert re.search(r"(?m)^    max_turns: .* Default: `200`\.$", text)
    assert not re.search(r"(?m)^    tiles: .*Default", text)
