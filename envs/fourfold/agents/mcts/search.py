"""The compiled search loop, written once for any game, with playouts or a network at the leaves."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fourfold.agents.mcts.tree import (
    MAX_DEPTH,
    UNPROVEN,
    edge_value,
    final_edge,
    gumbel_edge,
    improved_logit,
    prove,
    puct_edge,
)
from fourfold.agents.scripted import NO_TACTICS
from fourfold.arrays import Array, State
from fourfold.core.game import Game, Rules, Tactics
from fourfold.core.status import LIVE, WON
from fourfold.jit.bits import lowest_bit, mix, random_below, random_bit, write_mask
from fourfold.jit.decorators import compiled, inlined

#: A playout that lasts longer is scored as a draw.
_PLAYOUT_STEPS = 200
_NO_LEAF = -1


class SearchLoops(NamedTuple):
    play_out: Callable[..., None]
    gather_leaves: Callable[..., int]
    accept_values: Callable[..., None]
    conclude: Callable[..., None]


@inlined
def _set_values(tree: State, seat: int, value: float) -> None:
    """Give one seat a value, and share its opposite among the others."""
    for other in range(tree.players):
        tree.values[other] = value if other == seat else -value / (tree.players - 1)


@inlined
def _weighted_value(tree: State, seat: int) -> float:
    """Return a seat's value as the tree weighs it: what favours the root's player counts by its gain_weight."""
    return float(tree.values[seat] * (tree.gain_weight if tree.values[0] > 0 else 1.0))


@inlined
def _is_done(tree: State, nodes: Array) -> bool:
    root = nodes[0]
    forced = tree.considered and root.edges == 1  # Self-play has nothing to learn from searching a forced move.
    return bool(tree.size and (tree.simulations >= tree.budget or root.result != UNPROVEN or forced))


@inlined
def _visits_due(tree: State, root: State, schedule: Array) -> int:
    """Return how often the action that sequential halving tries next has been tried before."""
    return int(schedule[min(tree.considered, root.edges), tree.simulations])


@compiled
def _back_up(tree: State, nodes: Array, proven: bool) -> None:
    """Add `tree.values` along the path. A proof climbs for as long as it settles each node."""
    for depth in range(tree.depth - 1, -1, -1):
        node, edge = nodes[tree.path_nodes[depth]], tree.path_edges[depth]
        node.visits[edge] += 1
        node.totals[edge] += _weighted_value(tree, node.seat)
        if proven:
            prove(node, edge, round(tree.values[node.seat]))
            proven = node.result != UNPROVEN
            if proven:
                _set_values(tree, node.seat, float(node.result))
    for seat in range(tree.players):
        if tree.depth:
            tree.root_totals[tree.path_edges[0], seat] += tree.values[seat]
        else:
            tree.root_values[seat] = tree.values[seat]
    tree.simulations += tree.depth > 0


@compiled
def _add_node(tree: State, node: State, state: State, actions: int, verdict: int) -> None:
    node.seat, node.edges, node.value = state.seat, 0, 0.0
    node.result = verdict if verdict else UNPROVEN
    while actions:  # Edges stand in a random order, which breaks all later ties at random.
        edge, other = node.edges, random_below(state, node.edges + 1)
        node.actions[edge] = node.actions[other]
        node.actions[other] = lowest_bit(actions)
        node.visits[edge], node.totals[edge], node.results[edge] = 0, 0.0, node.result
        node.edges += 1
        actions &= actions - 1
    for edge in range(node.edges):
        node.priors[edge] = 1 / node.edges
    tree.size += 1


@compiled
def _conclude(trees: Array, nodes: Array, actions: Array, policies: Array, values: Array) -> None:
    """Write each root's action, policy and values. `policies` and `values` arrive zeroed."""
    for row in range(len(trees)):
        tree, root, policy = trees[row], nodes[row, 0], policies[row]
        chosen = final_edge(tree, root)
        actions[row] = root.actions[chosen]
        top = -np.inf
        for edge in range(root.edges):
            top = max(top, improved_logit(tree, root, edge))
        total = visited = 0.0
        for edge in range(root.edges):
            if tree.considered or not tree.simulations:
                weight = math.exp(improved_logit(tree, root, edge) - top)
            else:
                weight = float(root.visits[edge]) if root.result == UNPROVEN else 1.0 * (edge == chosen)
            policy[root.actions[edge]] = weight
            total += weight
            if root.visits[edge]:
                visited += weight
                if root.results[edge] != UNPROVEN:
                    _set_values(tree, 0, edge_value(root, edge, 0.0))
                for seat in range(tree.players):
                    mean = tree.root_totals[edge, seat] / root.visits[edge]
                    values[row, seat] += weight * (mean if root.results[edge] == UNPROVEN else tree.values[seat])
        for edge in range(root.edges):
            policy[root.actions[edge]] /= total
        _set_values(tree, 0, float(root.result))
        for seat in range(tree.players):
            searched = values[row, seat] / visited if visited > 1e-6 else tree.root_values[seat]
            values[row, seat] = searched if root.result == UNPROVEN else tree.values[seat]


def search_loops(game: Game) -> SearchLoops:
    """Bind the search to one game. Row r of each array is one tree."""
    return _bind(game.rules(), game.tactics() or NO_TACTICS, game.action_count, game.perfect_information)


@functools.cache
def _bind(rules: Rules, tactics: Tactics, action_count: int, can_prove: bool) -> SearchLoops:
    apply, observe, resample, view_key = rules.apply, rules.observe, rules.resample, rules.view_key
    greedy_actions, careful_action = tactics.greedy_actions, tactics.careful_action

    @compiled
    def descend(tree: State, nodes: Array, hash_table: Array, schedule: Array, state: State) -> int:
        """Walk from the root. Return the new node that needs a value, or else back up what the walk met."""
        resample(state)
        tree.depth = 0
        while state.status == LIVE and tree.depth < MAX_DEPTH:
            if not can_prove and tree.scripts_others and state.seat:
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
                _add_node(tree, nodes[tree.size], state, actions, verdict)
            index = hash_table[slot] - 1
            node = nodes[index]
            if node.result != UNPROVEN:
                _set_values(tree, state.seat, float(node.result))
                _back_up(tree, nodes, can_prove)
                return _NO_LEAF
            if is_new:
                return int(index)
            if tree.depth == 0 and tree.considered:
                edge = gumbel_edge(tree, node, _visits_due(tree, node, schedule))
            else:
                edge = puct_edge(tree, node)
            if not state.legal >> node.actions[edge] & 1:  # Two views with one key.
                break
            tree.path_nodes[tree.depth], tree.path_edges[tree.depth] = index, edge
            tree.depth += 1
            apply(state, node.actions[edge])
        _set_values(tree, state.seat, 1.0 if state.status == WON else 0.0)
        _back_up(tree, nodes, can_prove and state.status != LIVE)
        return _NO_LEAF

    @compiled
    def next_leaf(row: int, trees: Array, nodes: Array, hash_tables: Array, schedule: Array, states: Array) -> bool:
        """Simulate until a leaf needs a value. False once the tree is done. `states[r]` is (root, leaf)."""
        tree = trees[row]
        for _ in range(tree.budget + 1):
            if _is_done(tree, nodes[row]):
                break
            stream = states[row, 1].rng
            if tree.scripts_others and tree.size:  # Each action's nth try meets the same deal, so that luck cancels.
                stream = mix(states[row, 0].rng + np.uint64(_visits_due(tree, nodes[row, 0], schedule)))
            states[row, 1] = states[row, 0]
            states[row, 1].rng = stream
            tree.leaf = descend(tree, nodes[row], hash_tables[row], schedule, states[row, 1])
            if tree.leaf != _NO_LEAF:
                return True
        return False

    @compiled
    def play_out(row: int, trees: Array, nodes: Array, hash_tables: Array, schedule: Array, states: Array) -> None:
        """Search one tree to its end, valuing each leaf by one game of `greedy` against itself."""
        tree, state = trees[row], states[row, 1]
        while next_leaf(row, trees, nodes, hash_tables, schedule, states):
            value = 0
            for _ in range(_PLAYOUT_STEPS):
                actions, value = greedy_actions(state)
                if value:
                    break
                apply(state, random_bit(state, actions))
                if state.status != LIVE:
                    break
            _set_values(tree, state.seat, float(value))
            leaf = nodes[row, tree.leaf]
            leaf.value = _weighted_value(tree, leaf.seat)
            _back_up(tree, nodes[row], False)

    @compiled
    def gather_leaves(
        trees: Array,
        nodes: Array,
        hash_tables: Array,
        schedule: Array,
        states: Array,
        rows: Array,
        observations: Array,
        masks: Array,
    ) -> int:
        """Advance every tree to its next leaf, and list the leaves as their acting players see them."""
        count = 0
        for row in range(len(trees)):
            if next_leaf(row, trees, nodes, hash_tables, schedule, states):
                state = states[row, 1]
                observe(state, state.seat, observations[count])
                write_mask(masks[count], state.legal, action_count)
                rows[count] = row
                count += 1
        return count

    return SearchLoops(play_out, gather_leaves, _accept_values, _conclude)


@compiled
def _accept_values(trees: Array, nodes: Array, rows: Array, priors: Array, values: Array) -> None:
    """Give the gathered leaves their priors `[n, A]` and values `[n, players]`, and back the values up."""
    for index in range(len(rows)):
        tree = trees[rows[index]]
        leaf = nodes[rows[index], tree.leaf]
        total = 0.0
        for edge in range(leaf.edges):
            leaf.priors[edge] = priors[index, leaf.actions[edge]] + 1e-8
            total += leaf.priors[edge]
        for edge in range(leaf.edges):
            leaf.priors[edge] /= total
        for ahead in range(tree.players):
            tree.values[(leaf.seat + ahead) % tree.players] = values[index, ahead]
        leaf.value = _weighted_value(tree, leaf.seat)
        _back_up(tree, nodes[rows[index]], False)
