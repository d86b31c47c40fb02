"""Released import paths whose modules have moved. Pickles and SB3 zips name them too."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

#: By package, the earlier paths of each module. One that starts with a dot lay in the same folder.
_EARLIER_PATHS = {
    "fourfold": {
        "agents.checks": ".restoring",
        "agents.mcts.agent": "agents.searching",
        "agents.specs": ".names",
        "core.checked_arrays": ".copying .given_arrays",
        "core.encodings": "interfaces.spaces",
        "core.errors": "errors",
        "core.game": "games.contract",
        "core.limits": "limits",
        "core.seeding": "seeding",
        "core.states": ".plain_rules",
        "core.status": ".captions games.status",
        "games.quarto.notation": ".text",
        "games.quarto.solver.book": "agents.quarto.book",
        "games.quarto.solver.proof": ".table",
        "games.quarto.solver.solver": (
            "agents.quarto.perfect agents.quarto.solution agents.quarto.solver .perfect .solution"
        ),
        "games.quarto.symmetry": "agents.quarto.symmetry",
        "games.quarto.tactics": ".baselines",
        "games.uno_quatro.layout": ".symmetry .tiles",
        "games.uno_quatro.notation": ".text",
        "games.uno_quatro.observation": ".validity",
        "games.uno_quatro.rules": ".board",
        "games.uno_quatro.tactics": ".baselines .threats .turns",
        "interfaces.batch": ".batched .buffers .threads",
        "interfaces.game_array": ".illegal",
        "interfaces.gymnasium": ".single",
        "jit.bits": ".masks",
    },
    "fourfold_lab": {
        "adapters.sb3_policy": "learn.policy",
        "adapters.sb3_vec_env": "learn.vec_env",
        "evaluation.comparisons": ".comparison_views",
        "evaluation.curves": "plots",
        "evaluation.evaluation": ".history judge.evaluation",
        "evaluation.contestants": ".agent_copies .recipes",
        "evaluation.records": "judge.records",
        "evaluation.reports": "versions",
        "evaluation.results": ".summaries judge.results",
        "evaluation.statistics": ".intervals .ratings .seed_intervals judge.intervals",
        "evaluation.tournaments": "judge.tournaments",
        "games.quarto.grading": ".grade_views .solved judge.quarto.grading",
        "games.uno_quatro": "games.uno_quatro.chance",
        "models.checkpoints": "learn.checkpoint_format",
        "models.loading": "loaders",
        "models.network_agent": ".samples",
        "models.networks": ".board",
        "models.sb3_zip": ".sb3_trusted",
        "models.symmetric": ".encoding",
        "parallel.jobs": "pools.jobs",
        "parallel.ray_cluster": "pools.ray_cluster",
        "parallel.workers": "workers",
        "play.advice": ".pool",
        "play.replays": ".animation .replay",
        "play.session": ".tally",
        "play.terminal": ".console .stepping",
        "play.web.routes": ".playing .replaying",
        "printing": "evaluation.labels",
        "trainers.alphazero.learner": ".self_play",
        "trainers.exploit": ".exploit_views",
        "trainers.metrics": ".curves",
        "trainers.ppo.learner": ".rollouts",
        "trainers.runs": "learn.runs",
        "trainers.training": "learn.training",
    },
}
MOVED = {
    f"{package}.{module.rpartition('.')[0] if earlier[0] == '.' else ''}{earlier}": f"{package}.{module}"
    for package, modules in _EARLIER_PATHS.items()
    for module, paths in modules.items()
    for earlier in paths.split()
}
#: The packages of the old paths. Python finds one that still exists before it asks `AliasFinder`.
_FOLDERS = {earlier.rpartition(".")[0] for earlier in MOVED}


class AliasFinder(MetaPathFinder, Loader):
    """Answers an old path with the very module that has its code now."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=name in _FOLDERS) if name in MOVED or name in _FOLDERS else None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in MOVED:
            sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])
