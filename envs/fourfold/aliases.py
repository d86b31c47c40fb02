"""Released import paths whose modules have moved. Pickles and SB3 zips name them too."""

from __future__ import annotations

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "fourfold.agents.quarto.book": "fourfold.games.quarto.solver.book",
    "fourfold.agents.quarto.perfect": "fourfold.games.quarto.solver.perfect",
    "fourfold.agents.quarto.solution": "fourfold.games.quarto.solver.solution",
    "fourfold.agents.quarto.solver": "fourfold.games.quarto.solver.solver",
    "fourfold.agents.quarto.symmetry": "fourfold.games.quarto.symmetry",
    "fourfold.agents.searching": "fourfold.agents.mcts.agent",
    "fourfold.errors": "fourfold.core.errors",
    "fourfold.games.contract": "fourfold.core.game",
    "fourfold.games.status": "fourfold.core.status",
    "fourfold.interfaces.batched": "fourfold.interfaces.batch",
    "fourfold.interfaces.single": "fourfold.interfaces.gymnasium",
    "fourfold.limits": "fourfold.core.limits",
    "fourfold.seeding": "fourfold.core.seeding",
    "fourfold_lab.judge.evaluation": "fourfold_lab.evaluation.evaluation",
    "fourfold_lab.judge.intervals": "fourfold_lab.evaluation.intervals",
    "fourfold_lab.judge.quarto.grading": "fourfold_lab.games.quarto.grading",
    "fourfold_lab.judge.records": "fourfold_lab.evaluation.records",
    "fourfold_lab.judge.results": "fourfold_lab.evaluation.results",
    "fourfold_lab.judge.tournaments": "fourfold_lab.evaluation.tournaments",
    "fourfold_lab.learn.checkpoint_format": "fourfold_lab.models.checkpoints",
    "fourfold_lab.learn.policy": "fourfold_lab.adapters.sb3_policy",
    "fourfold_lab.learn.runs": "fourfold_lab.trainers.runs",
    "fourfold_lab.learn.training": "fourfold_lab.trainers.training",
    "fourfold_lab.learn.vec_env": "fourfold_lab.adapters.sb3_vec_env",
    "fourfold_lab.loaders": "fourfold_lab.models.loading",
    "fourfold_lab.pools.jobs": "fourfold_lab.parallel.jobs",
    "fourfold_lab.pools.ray_cluster": "fourfold_lab.parallel.ray_cluster",
    "fourfold_lab.workers": "fourfold_lab.parallel.workers",
}
#: The packages that held them, and hold nothing else now.
_EMPTIED = {
    "fourfold.agents.quarto",
    "fourfold_lab.judge",
    "fourfold_lab.judge.quarto",
    "fourfold_lab.learn",
    "fourfold_lab.pools",
}


class AliasFinder(MetaPathFinder, Loader):
    """Answers an old path with the very module that has its code now."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=name in _EMPTIED) if name in MOVED or name in _EMPTIED else None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in MOVED:
            sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])
