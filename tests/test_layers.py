"""Imports point one way."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
LAYERS = {"games": 0, "agents": 1, "interfaces": 2, "judge": 3, "learn": 4, "play": 4, "cli": 5}


def layered_imports():
    for path in [*ROOT.glob("envs/fourfold/*/**/*.py"), *ROOT.glob("training/fourfold_lab/*/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and (found := re.match(r"fourfold(?:_lab)?\.(\w+)", node.module or "")):
                yield path, path.relative_to(ROOT).parts[2], found[1]


def test_imports_point_one_way():
    imports = [each for each in layered_imports() if {each[1], each[2]} <= LAYERS.keys()]
    assert len(imports) > 100
    assert [(path, used) for path, own, used in imports if own != used and LAYERS[used] >= LAYERS[own]] == []


def test_the_environments_never_import_the_lab():
    assert [
        path for path in ROOT.glob("envs/**/*.py") if re.search(r"(from|import) fourfold_lab", path.read_text())
    ] == []
