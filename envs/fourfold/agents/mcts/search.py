"""The compiled search loop, written once for any game, with playouts or a network at the leaves."""

import functools
from collections.abc import Callable

import numpy as np

from fourfold.agents.mcts import tree as steps
from fourfold.core import Array, Rules, State, Tactics
from fourfold.core.limits import MAX_GAME_STEPS
from fourfold.core.status import LIVE, WON
from fourfold.jit.bits import mix, random_bit, write_mask
from fourfold.jit.decorators import unchecked

#: A playout that lasts longer is scored as a draw.
_PLAYOUT_STEPS = 200
_NO_LEAF = -1

#: The trees, their nodes, their hash tables, the halving schedule, and each tree's (root, leaf) states.
Forest = tuple[Array, Array, Array, Array, Array]
Loops = tuple[Callable[[Forest], None], Callable[[Forest, Array, Array, Array], int]]


@functools.cache
def search_loops(rules: Rules, tactics: Tactics, action_count: int, can_prove: bool) -> Loops:
    """Return `play_out` and `gather_leaves` for one game. A forest has a row for each tree."""
    apply, observe, resample, view_key = rules.apply, rules.observe, rules.resample, rules.view_key
    greedy_actions, careful_action = tactics.greedy_actions, tactics.careful_action

    @unchecked
    def descend(tree: State, nodes: Array, hash_table: Array, schedule: Array, state: State) -> int:
        """Walk down from the root. Return a new node, which needs a value, or back up a known result."""
        resample(state)
        tree.depth = 0
        for _ in range(MAX_GAME_STEPS):
            if state.status != LIVE or tree.depth == steps.MAX_DEPTH:
                break
            if not can_prove and tree.careful_opponents and state.seat:
                apply(state, careful_action(state))
                continue
            key = view_key(state)
            slot = np.int64(key >> np.uint64(1)) & len(hash_table) - 1
            while hash_table[slot] and nodes[hash_table[slot] - 1].key != key:  # It is never more than half full.
                slot = slot + 1 & len(hash_table) - 1
            is_new = hash_table[slot] == 0
            if is_new:
                hash_table[slot] = tree.size + 1
                nodes[tree.size].key = key
                # Leaving out what greedy would not play loses nothing: it takes a win, and avoids a loss at once.
                actions, verdict = greedy_actions(state)
                steps.add_node(tree, nodes[tree.size], state, actions, verdict)
            index = hash_table[slot] - 1
            node = nodes[index]
            if node.result != steps.UNPROVEN:
                steps.set_values(tree, state.seat, float(node.result))
                steps.back_up(tree, nodes, can_prove)
                return _NO_LEAF
            if is_new:
                return int(index)
            if tree.depth == 0 and tree.max_num_considered_actions:
                edge = steps.gumbel_edge(tree, node, steps.visits_due(tree, node, schedule))
            else:
                edge = steps.puct_edge(tree, node)
            if not state.legal >> node.actions[edge] & 1:  # Two views with one key.
                break
            tree.path_nodes[tree.depth], tree.path_edges[tree.depth] = index, edge
            tree.depth += 1
            apply(state, node.actions[edge])
        steps.set_values(tree, state.seat, 1.0 if state.status == WON else 0.0)
        steps.back_up(tree, nodes, can_prove and state.status != LIVE)
        return _NO_LEAF

    @unchecked
    def next_leaf(forest: Forest, row: int) -> bool:
        """Simulate until a leaf needs a value. Return False once the tree is done."""
        trees, nodes, hash_tables, schedule, states = forest
        tree = trees[row]
        for _ in range(tree.num_simulations + 1):
            if steps.is_done(tree, nodes[row]):
                break
            stream = states[row, 1].rng
            if tree.careful_opponents and tree.max_num_considered_actions and tree.size:
                # Each action's nth try meets the same deal, so that luck cancels.
                stream = mix(states[row, 0].rng + np.uint64(steps.visits_due(tree, nodes[row, 0], schedule)))
            states[row, 1] = states[row, 0]
            states[row, 1].rng = stream
            tree.leaf = descend(tree, nodes[row], hash_tables[row], schedule, states[row, 1])
            if tree.leaf != _NO_LEAF:
                return True
        return False

    @unchecked
    def play_out(forest: Forest) -> None:
        """Search a forest's only tree to its end, valuing each leaf by one game of `greedy` against itself."""
        trees, nodes, _, _, states = forest
        tree, state = trees[0], states[0, 1]
        while next_leaf(forest, 0):
            value = 0
            for _ in range(_PLAYOUT_STEPS):
                actions, value = greedy_actions(state)
                if value:
                    break
                apply(state, random_bit(state, actions))
                if state.status != LIVE:
                    break
            steps.set_values(tree, state.seat, float(value))
            leaf = nodes[0, tree.leaf]
            leaf.value = steps.weighted_value(tree, leaf.seat)
            steps.back_up(tree, nodes[0], False)

    @unchecked
    def gather_leaves(forest: Forest, rows: Array, observations: Array, masks: Array) -> int:
        """Advance every tree to its next leaf, and list the leaves as their acting players see them."""
        states, count = forest[-1], 0
        for row in range(len(states)):
            if next_leaf(forest, row):
                state = states[row, 1]
                observe(state, state.seat, observations[count])
                write_mask(masks[count], state.legal, action_count)
                rows[count] = row
                count += 1
        return count

    return play_out, gather_leaves
