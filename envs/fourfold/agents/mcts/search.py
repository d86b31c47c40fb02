"""The compiled search loop, written once for any game, with playouts or a network at the leaves."""

import functools
from collections.abc import Callable
from typing import NamedTuple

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


class Forest(NamedTuple):
    """All that the searches of n positions work on. Each has one row, and runs S simulations."""

    #: `[n]` of `tree_dtype`: each search's settings, counters and present path.
    trees: Array
    #: `[n, S + 1]` of `node_dtype`, in the order in which they were added, so the root is first.
    nodes: Array
    #: int32 `[n, slots]`: a node's index plus one, in the slot that its key leads to, and 0 in a free slot.
    hash_tables: Array
    #: int64 `[max_legal + 1, S]`, from `halving_schedule`, for all rows. Without halving, it has no columns.
    schedule: Array
    #: `[n]` states: the positions to search, which do not change.
    roots: Array
    #: `[n]` states: where each search's present simulation has got to.
    leaves: Array


class SearchLoops(NamedTuple):
    play_out: Callable[[Forest], None]
    gather_leaves: Callable[[Forest, Array, Array, Array], int]


@functools.cache
def search_loops(rules: Rules, tactics: Tactics, action_count: int, can_prove: bool) -> SearchLoops:
    """Bind the loops to one game."""
    apply = rules.apply
    observe = rules.observe
    resample = rules.resample
    view_key = rules.view_key
    greedy_actions = tactics.greedy_actions
    careful_action = tactics.careful_action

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
            tree.path_nodes[tree.depth] = index
            tree.path_edges[tree.depth] = edge
            tree.depth += 1
            apply(state, node.actions[edge])
        steps.set_values(tree, state.seat, 1.0 if state.status == WON else 0.0)
        steps.back_up(tree, nodes, can_prove and state.status != LIVE)
        return _NO_LEAF

    @unchecked
    def next_leaf(forest: Forest, row: int) -> bool:
        """Simulate until a leaf needs a value. Return False once the tree is done."""
        tree = forest.trees[row]
        nodes = forest.nodes[row]
        for _ in range(tree.num_simulations + 1):
            if steps.is_done(tree, nodes):
                break
            stream = forest.leaves[row].rng
            if tree.careful_opponents and tree.max_num_considered_actions and tree.size:
                # Each action's nth try meets the same deal, so that luck cancels.
                tries = steps.visits_due(tree, nodes[0], forest.schedule)
                stream = mix(forest.roots[row].rng + np.uint64(tries))
            forest.leaves[row] = forest.roots[row]
            forest.leaves[row].rng = stream
            tree.leaf = descend(tree, nodes, forest.hash_tables[row], forest.schedule, forest.leaves[row])
            if tree.leaf != _NO_LEAF:
                return True
        return False

    @unchecked
    def play_out(forest: Forest) -> None:
        """Search a forest's only tree to its end, valuing each leaf by one game of `greedy` against itself."""
        tree = forest.trees[0]
        nodes = forest.nodes[0]
        state = forest.leaves[0]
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
            leaf = nodes[tree.leaf]
            leaf.value = steps.weighted_value(tree, leaf.seat)
            steps.back_up(tree, nodes, proven=False)

    @unchecked
    def gather_leaves(forest: Forest, rows: Array, observations: Array, masks: Array) -> int:
        """Advance every tree to its next leaf, and list the leaves as their acting players see them."""
        count = 0
        for row in range(len(forest.trees)):
            if next_leaf(forest, row):
                state = forest.leaves[row]
                observe(state, state.seat, observations[count])
                write_mask(masks[count], state.legal, action_count)
                rows[count] = row
                count += 1
        return count

    return SearchLoops(play_out=play_out, gather_leaves=gather_leaves)
