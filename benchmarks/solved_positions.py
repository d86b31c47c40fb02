"""Rebuild the positions that `fourfold grade` ships: `python benchmarks/solved_positions.py FILE`.

Games are played between every pair of random, greedy, careful and perfect, with an action in twenty made at random.
For gives and for placements at each stage, positions are drawn from those games until enough have been found that
differ up to symmetry and allow a mistake. With squares the opening is slow to solve, so `perfect` and the first two
stages are left out.
"""

import argparse
import itertools
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import fourfold
from fourfold.arrays import State
from fourfold.core.seeding import child_seed
from fourfold.games.quarto.solver.solver import placed
from fourfold.games.quarto.symmetry import canonical
from fourfold_lab.files import check_outputs, write_whole
from fourfold_lab.games.quarto.solved import Solved

PLAYERS = ("random", "greedy", "careful", "perfect")
SLIPS = 0.05
#: No mistake is possible before three pieces are placed, and no choice is left after fourteen.
STAGES = range(3, 15)
#: Games with `perfect` are slow, and so is solving the opening, where mistakes are rare: both get a smaller share.
PERFECT_DIVISOR, OPENING_DIVISOR = 15, 4


def play(game: fourfold.Game, names: tuple[str, ...], games: int, seed: int) -> Iterator[State]:
    """Yield every position that arises."""
    agents = [fourfold.agent(name, game, child_seed(seed, seat)) for seat, name in enumerate((*names, "random"))]
    batch, random = fourfold.batch(game, games, seed, autoreset=False), np.random.default_rng(seed)
    step = batch.reset()
    while (live := ~step.terminated).any():
        yield from (game.load(batch.position(row))[0] for row in np.flatnonzero(live))
        actors, actions = np.where(random.random(games) < SLIPS, 2, step.seat), np.zeros(games, np.int64)
        for actor, agent in enumerate(agents):
            rows = live & (actors == actor)
            actions[rows] = agent.act(step.observation[rows], step.action_mask[rows])
        step = batch.step(actions, where=live)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--each", type=int, default=100, help="positions for each stage and phase")
    parser.add_argument("--games", type=int, default=300, help="games for each ordered pair of scripted players")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--squares", action="store_true", help="Quarto with 2x2 squares")
    options = parser.parse_args()
    game = fourfold.game("quarto", squares=options.squares)
    players, stages = (PLAYERS[:-1], STAGES[2:]) if options.squares else (PLAYERS, STAGES)
    check_outputs(solved=options.file)
    seen: dict[tuple[int, str], dict[tuple[int, int], State]] = defaultdict(dict)
    for index, names in enumerate(itertools.product(players, repeat=2)):
        share = PERFECT_DIVISOR if "perfect" in names else 1
        print("playing", *names, file=sys.stderr)
        for state in play(game, names, max(1, options.games // share), child_seed(options.seed, index)):
            form = canonical(int(state["has"]), int(state["occupied"]), int(state["hand"]), options.squares)
            seen[placed(state), game.phase(state)].setdefault(form, state)
    random, chosen = np.random.default_rng(options.seed), []
    for stage, phase in itertools.product(stages, ("give", "place")):
        states = random.permutation(np.array(list(seen[stage, phase].values()), game.state_dtype))
        solved = (Solved.by_search(states[row : row + 1]) for row in range(len(states)))
        wanted = options.each // (OPENING_DIVISOR if stage <= 4 else 1)
        found = list(itertools.islice((one for one in solved if one.mistakes.any()), wanted))
        print(f"{stage} placed, {phase}: {len(found)} of {len(states)}", file=sys.stderr)
        chosen += found
    write_whole(options.file, Solved(*map(np.concatenate, zip(*chosen, strict=True))).to_text())


if __name__ == "__main__":
    main()
