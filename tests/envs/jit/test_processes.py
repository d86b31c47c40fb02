"""What only a fresh process shows: the compile cache, imports, forks and memory."""

import os
import shutil
import subprocess
import sys
import textwrap
import zlib
from pathlib import Path

import pytest

import fourfold

pytestmark = pytest.mark.slow

PLAY = """
    import hashlib, sys
    import fourfold

    def play(game, size=4, threads=1):
        batch, digest = fourfold.batch(game, size, seed=0, threads=threads), hashlib.sha256()
        step = batch.reset()
        for _ in range(30):
            step = batch.step(step.action_mask.argmax(1))
            digest.update(step.observation)
        return digest.hexdigest()
"""
#: The cache treats all functions alike, and these compile at once. Like a game's loops, `total` is a closure.
TOY = """
    import numpy as np
    from callee import doubled
    from fourfold.jit.decorators import compiled

    def summing(term):
        @compiled
        def total(numbers, count):
            return term(numbers[0]) + term(numbers[count - 1])
        return total

    total = summing(doubled)
"""
CALLEE = """
from fourfold.jit.decorators import compiled

FACTOR = 2

@compiled
def doubled(number):
    return FACTOR * number
"""
# Two types of argument make two files in the cache.
TOTALS = "print(total(np.int64([1, 2]), 2), total(np.int8([3, 4]), 2))"


def start(folder, *code, **variables):
    # The cache goes by a file's name, so the same code gets the same file.
    text = "".join(map(textwrap.dedent, code))
    script = folder / f"script_{zlib.crc32(text.encode())}.py"
    if not script.exists():
        script.write_text(text)
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return subprocess.Popen(
        [sys.executable, script],
        env=inherited | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def output(process):
    try:
        out, errors = process.communicate(timeout=300)
    finally:
        process.kill()
    assert (process.returncode, errors) == (0, "")
    return out.strip()


def run(folder, *code, **variables):
    return output(start(folder, *code, **variables))


@pytest.fixture
def callee(tmp_path):
    (tmp_path / "callee.py").write_text(CALLEE)
    return tmp_path / "callee.py"


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*.nbc")}


def test_no_writable_folder(tmp_path, callee):
    # Permissions do not stop root, so a plain file stands wherever a cache folder would be made.
    (tmp_path / "__pycache__").touch()
    home = tmp_path / "__pycache__" / "home"
    assert run(tmp_path, TOY, TOTALS, HOME=home, XDG_CACHE_HOME=home) == "6 14"
    assert not stamps(tmp_path)


def test_numba_disable_jit_leaves_our_code_compiled(tmp_path):
    code = """
        import gymnasium, numba
        env = gymnasium.make("fourfold/Quarto-v0", seat=1)
        env.step(env.reset()[1]["action_mask"].argmax())
        print(play("uno-quatro"), type(numba.njit(lambda: 0)).__name__)
    """
    cold = run(tmp_path, PLAY, code, NUMBA_CACHE_DIR=tmp_path / "cache", NUMBA_DISABLE_JIT=1)
    assert cold == run(tmp_path, PLAY, code).replace("CPUDispatcher", "function")


def test_a_full_disk_costs_only_the_cache(tmp_path, callee):
    code = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
    assert run(tmp_path, TOY, code, TOTALS, PYTHONDONTWRITEBYTECODE=1) == "6 14"
    assert not stamps(tmp_path)


def test_processes_fill_a_cold_cache_together_and_a_damaged_one_is_mended(tmp_path, callee):
    def launch():
        return start(tmp_path, TOY, TOTALS, NUMBA_CACHE_DIR=tmp_path / "cache")

    assert [output(process) for process in [launch() for _ in range(4)]] == ["6 14"] * 4
    filled = stamps(tmp_path / "cache")
    assert len(filled) == 2
    assert output(launch()) == "6 14"
    assert stamps(tmp_path) == filled
    for index, path in enumerate(filled):
        path.write_bytes(path.read_bytes()[: 1000 * index])
    assert output(launch()) == "6 14"
    assert all(path.stat().st_size > 2000 for path in filled)


@pytest.mark.parametrize("name", ["quarto", "uno-quatro"])
def test_a_second_process_finds_everything_in_the_cache(tmp_path, name):
    code = f"""
        import fourfold, fourfold_lab
        from numba.core import event

        with event.install_recorder("numba:compile") as compiles:
            fourfold_lab.evaluate("pretrained@2", "{name}", ["greedy", "careful"], games=2)
            fourfold.env("{name}", observation="lookahead").reset()
        print(len(compiles.buffer))
    """
    run(tmp_path, code)
    assert run(tmp_path, code) == "0"


def test_code_cached_for_one_game_is_never_run_for_the_other(tmp_path):
    code = """
        import gymnasium, fourfold
        for name in {}:
            env = gymnasium.make(f"fourfold/{{name}}-v0", opponent="random")
            info, over = env.reset(seed=0)[1], False
            while not over:
                *_, over, _, info = env.step(info["action_mask"].argmax())
            print(env.unwrapped.position())
    """
    games, cache = ["Quarto", "UnoQuatro"], tmp_path / "cache"
    apart = [run(tmp_path, code.format([name]), NUMBA_CACHE_DIR=cache) for name in games]
    assert run(tmp_path, code.format(games), NUMBA_CACHE_DIR=cache).splitlines() == apart


def test_the_cache_notices_an_edit_in_a_callees_file(tmp_path, callee):
    assert run(tmp_path, TOY, TOTALS) == "6 14"
    assert stamps(tmp_path)
    callee.write_text(CALLEE.replace("FACTOR = 2", "FACTOR = 20"))
    assert run(tmp_path, TOY, TOTALS) == "60 140"
    callee.write_text(CALLEE.replace("FACTOR * number", "FACTOR * number + 1"))
    assert run(tmp_path, TOY, TOTALS) == "8 16"


def test_the_cache_notices_an_edit_in_the_jit_folder(tmp_path):
    """The cache follows no global name there, and goes by the folder's sources instead."""
    ignore = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(Path(fourfold.__file__).parent, tmp_path / "fourfold", ignore=ignore)
    for factor, totals in ((2, "6 14"), (20, "60 140")):
        (package / "jit" / "callee.py").write_text(CALLEE.replace("FACTOR = 2", f"FACTOR = {factor}"))
        assert run(tmp_path, TOY.replace("from callee", "from fourfold.jit.callee"), TOTALS) == totals
        assert stamps(tmp_path)


def test_bounds_checks_work_on_a_warm_cache(tmp_path, callee):
    code = """
        try:
            total(np.int64([1, 2])[:1], 2)
        except IndexError:
            print("caught")
    """
    assert [run(tmp_path, TOY, code, NUMBA_BOUNDSCHECK=on) for on in (0, 1, 1)] == ["", "caught", "caught"]


def test_no_accepted_state_makes_the_rules_index_out_of_range(tmp_path):
    code = """
        import numpy as np, fourfold
        rng, accepted = np.random.default_rng(0), 0
        for game in (fourfold.game("quarto"), fourfold.game("uno-quatro", players=3)):
            many, one = fourfold.batch(game, 200, seed=0), fourfold.batch(game, 1, autoreset=False)
            step = many.reset()
            for _ in range(150):
                step = many.step((step.action_mask * (1 + rng.random(step.action_mask.shape))).argmax(1))
                for state in many.get_states()[:, None]:
                    kind, offset = game.state_dtype.fields[rng.choice(game.state_dtype.names)]
                    state.view(np.uint8)[offset + rng.integers(kind.itemsize)] = rng.integers(256) >> rng.integers(8)
                    try:
                        mask = one.set_states(state).action_mask
                    except fourfold.FourfoldError:
                        continue
                    accepted += 1
                    for _ in range(8):
                        if mask.any():
                            mask = one.step((mask * (1 + rng.random(mask.shape))).argmax(1)).action_mask
                    one.set_states(one.get_states())
        print(accepted)
    """
    assert 5000 < int(run(tmp_path, code, NUMBA_BOUNDSCHECK=1)) < 30_000


@pytest.mark.parametrize(("name", "own"), [("Quarto", "quarto"), ("UnoQuatro", "uno_quatro")])
def test_only_the_game_in_use_is_loaded_and_no_extra(tmp_path, name, own):
    code = f"""
        import sys
        sys.modules["pygame"] = None
        import fourfold, gymnasium
        assert "numba" not in sys.modules
        env = gymnasium.make("fourfold/{name}-v0", opponent="careful", render_mode="rgb_array")
        env.step(env.reset(seed=0)[1]["action_mask"].argmax())
        fourfold.env(env.unwrapped.game).reset()
        fourfold.batch(env.unwrapped.game, 1).reset()
        print(*sys.modules)
    """
    loaded, parts = set(run(tmp_path, code).split()), ("rules", "observation", "tactics")
    assert not loaded & {"torch", "fourfold_lab"}
    # The game's own must be there, so that this cannot pass by looking for modules that have been renamed.
    compiled = {f"fourfold.games.{game}.{part}" for game in ("quarto", "uno_quatro") for part in parts}
    assert loaded & compiled == {f"fourfold.games.{own}.{part}" for part in parts}


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_threads_in_child_processes(tmp_path, method):
    code = f"""
        import multiprocessing, warnings
        warnings.filterwarnings("ignore", "This process .* is multi-threaded")

        if __name__ == "__main__":
            digests = [play("uno-quatro", 10_000, threads=3)]
            with multiprocessing.get_context("{method}").Pool(2) as pool:
                digests += pool.starmap(play, [("uno-quatro", 10_000, threads) for threads in (1, 2, 4)])
            print(len(digests), len(set(digests)))
    """
    assert run(tmp_path, PLAY, code) == "4 1"


@pytest.mark.parametrize("name", ["quarto", "uno-quatro"])
def test_memory_stays_flat(tmp_path, name):
    """Ten million batch steps, and enough calls of each other interface to show a leak of 40 bytes a call."""
    code = f"""
        import resource, sys
        import gymnasium, fourfold

        batch, aec = fourfold.batch("{name}", 100, seed=0), fourfold.env("{name}")
        single = gymnasium.make(f"fourfold/{{batch.game.gymnasium_name}}-v0")

        def peak_after(calls):
            step, info = batch.reset(), single.reset()[1]
            aec.reset()
            for _ in range(calls):
                step = batch.step(step.action_mask.argmax(1))
                view, _, terminated, truncated, _ = aec.last()
                aec.reset() if terminated or truncated else aec.step(view["action_mask"].argmax())
                *_, terminated, truncated, info = single.step(info["action_mask"].argmax())
                info = single.reset()[1] if terminated or truncated else info
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

        before = peak_after(1000)
        print(peak_after(100_000) - before)
    """
    run(tmp_path, code.replace("100_000", "0"))  # Compiling would raise the peak above any leak.
    assert int(run(tmp_path, code)) < 4_000_000
