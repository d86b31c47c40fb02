"""Released import paths whose modules have moved. Pickles and SB3 zips name them too."""

from __future__ import annotations

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

#: By package, the earlier paths of each module.
_EARLIER_PATHS = {
    "fourfold": {
        "agents.checks": ["agents.restoring"],
        "agents.mcts.agent": ["agents.searching"],
        "agents.specs": ["agents.names"],
        "core.checked_arrays": ["core.copying", "core.given_arrays"],
        "core.errors": ["errors"],
        "core.game": ["games.contract"],
        "core.limits": ["limits"],
        "core.seeding": ["seeding"],
        "core.states": ["core.plain_rules"],
        "core.status": ["core.captions", "games.status"],
        "games.quarto.notation": ["games.quarto.text"],
        "games.quarto.solver.book": ["agents.quarto.book"],
        "games.quarto.solver.proof": ["games.quarto.solver.table"],
        "games.quarto.solver.solver": [
            *("agents.quarto.perfect", "agents.quarto.solution", "agents.quarto.solver"),
            *("games.quarto.solver.perfect", "games.quarto.solver.solution"),
        ],
        "games.quarto.symmetry": ["agents.quarto.symmetry"],
        "games.quarto.tactics": ["games.quarto.baselines"],
        "games.uno_quatro.layout": ["games.uno_quatro.symmetry", "games.uno_quatro.tiles"],
        "games.uno_quatro.notation": ["games.uno_quatro.text"],
        "games.uno_quatro.observation": ["games.uno_quatro.validity"],
        "games.uno_quatro.rules": ["games.uno_quatro.board"],
        "games.uno_quatro.tactics": [
            "games.uno_quatro.baselines",
            "games.uno_quatro.threats",
            "games.uno_quatro.turns",
        ],
        "interfaces.batch": ["interfaces.batched", "interfaces.buffers", "interfaces.threads"],
        "interfaces.game_array": ["interfaces.illegal"],
        "interfaces.gymnasium": ["interfaces.single"],
        "jit.bits": ["jit.masks"],
    },
    "fourfold_lab": {
        "adapters.sb3_policy": ["learn.policy"],
        "adapters.sb3_vec_env": ["learn.vec_env"],
        "evaluation.comparisons": ["evaluation.comparison_views"],
        "evaluation.contestants": ["evaluation.agent_copies", "evaluation.recipes"],
        "evaluation.curves": ["plots"],
        "evaluation.evaluation": ["evaluation.history", "judge.evaluation"],
        "evaluation.records": ["judge.records"],
        "evaluation.results": ["evaluation.summaries", "judge.results"],
        "evaluation.reports": ["versions"],
        "evaluation.statistics": [
            "evaluation.intervals",
            "evaluation.ratings",
            "evaluation.seed_intervals",
            "judge.intervals",
        ],
        "evaluation.tournaments": ["judge.tournaments"],
        "games.quarto.grading": ["games.quarto.grade_views", "judge.quarto.grading"],
        "models.checkpoints": ["learn.checkpoint_format"],
        "models.loading": ["loaders"],
        "models.network_agent": ["models.samples"],
        "parallel.jobs": ["pools.jobs"],
        "parallel.ray_cluster": ["pools.ray_cluster"],
        "parallel.workers": ["workers"],
        "play.advice": ["play.pool"],
        "play.replays": ["play.animation", "play.replay"],
        "play.session": ["play.tally"],
        "play.terminal": ["play.console", "play.stepping"],
        "play.web.routes": ["play.web.playing", "play.web.replaying"],
        "printing": ["evaluation.labels"],
        "trainers.exploit": ["trainers.exploit_views"],
        "trainers.metrics": ["trainers.curves"],
        "trainers.runs": ["learn.runs"],
        "trainers.training": ["learn.training"],
    },
}
MOVED = {
    f"{package}.{earlier}": f"{package}.{module}"
    for package, modules in _EARLIER_PATHS.items()
    for module, paths in modules.items()
    for earlier in paths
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
