"""The records of a search tree, and the compiled steps on it that are the same for every game.

A node stands for what its acting player knows, so with hidden tiles this is information-set search, and without
them positions reached in several ways share a node.
"""

import functools
import math
from typing import Any

import numpy as np

from fourfold.core import Array, State, limits
from fourfold.jit.bits import each_bit, random_below
from fourfold.jit.decorators import inlined, unchecked

#: A proven result is +1, 0 or -1 for the node's player.
UNPROVEN = 2
MAX_DEPTH = 64
#: An action that has not been tried is taken to be this much worse than its node.
_UNTRIED_PENALTY = 0.1


@functools.cache
def node_dtype(edges: int) -> np.dtype[Any]:
    """A node with room for that many edges, one for each action. Values and results are for the node's player."""
    return np.dtype(
        [
            ("key", "u8"),  # The hash of what its player knows.
            ("value", "f4"),  # Its own first estimate.
            ("seat", "i1"),
            ("edges", "i1"),  # How many are in use.
            ("result", "i1"),  # A proven one, or UNPROVEN.
            ("priors", "f4", (edges,)),
            ("totals", "f4", (edges,)),  # The sum of the values that came back.
            ("visits", "i4", (edges,)),
            ("actions", "i1", (edges,)),
            ("results", "i1", (edges,)),
        ],
        align=True,
    )


@functools.cache
def tree_dtype(edges: int) -> np.dtype[Any]:
    """One search, whose root has at most that many edges. Seats are counted from the root's player."""
    return np.dtype(
        [
            # These are copied from the `SearchConfig`.
            ("c_puct", "f8"),
            ("c_puct_others", "f8"),
            ("gain_weight", "f8"),
            ("value_scale", "f8"),
            ("maxvisit_init", "f8"),
            ("max_num_considered_actions", "i8"),
            ("careful_opponents", "i8"),
            # These describe the search as a whole.
            ("players", "i8"),
            ("num_simulations", "i8"),  # How many it may run.
            ("simulations", "i8"),  # How many it has run.
            ("size", "i8"),  # How many nodes it has.
            ("depth", "i8"),  # The length of the present simulation's path.
            ("leaf", "i8"),  # The node that waits for a value.
            ("values", "f8", (limits.MAX_PLAYERS,)),  # What is being backed up, by seat.
            ("root_values", "f8", (limits.MAX_PLAYERS,)),  # The root's first estimate, by seat.
            ("root_totals", "f8", (edges, limits.MAX_PLAYERS)),  # The sum of what came back, by edge and seat.
            ("gumbels", "f8", (edges,)),  # The noise on each of the root's edges.
            # The present simulation's path: each node that it passed, and the edge that it took there.
            ("path_nodes", "i4", (MAX_DEPTH,)),
            ("path_edges", "i4", (MAX_DEPTH,)),
        ],
        align=True,
    )


def halving_schedule(edges: int, simulations: int) -> Array:
    """Plan sequential halving (Danihelka et al. 2022, section 3.3).

    When m actions are considered, simulation s goes to one that has had exactly `schedule[m, s]` visits.
    """
    schedule = np.zeros((edges + 1, simulations), np.int64)
    for considered in range(2, edges + 1):
        plan: list[int] = []
        left = considered
        visits = 0
        while len(plan) < simulations:
            for _ in range(max(1, simulations // (math.ceil(math.log2(considered)) * left))):
                plan += [visits] * left
                visits += 1
            left = max(2, left // 2)
        schedule[considered] = plan[:simulations]
    return schedule


@inlined
def edge_value(node: State, edge: int, untried: float) -> float:
    if node.results[edge] != UNPROVEN:
        return float(node.results[edge])
    return float(node.totals[edge] / node.visits[edge]) if node.visits[edge] else untried


@unchecked
def puct_edge(tree: State, node: State) -> int:
    """Choose by PUCT, never an action that is proven to lose."""
    visits = 0
    total = float(node.value)
    for edge in range(node.edges):
        visits += node.visits[edge]
        total += node.totals[edge]
    untried = total / (visits + 1) - _UNTRIED_PENALTY
    weight = (tree.c_puct_others if node.seat else tree.c_puct) * math.sqrt(visits + 1)
    best, best_score = 0, -np.inf
    for edge in range(node.edges):
        score = edge_value(node, edge, untried) + weight * node.priors[edge] / (1 + node.visits[edge])
        if node.results[edge] != -1 and score > best_score:
            best, best_score = edge, score
    return best


@inlined
def _mixed_value(node: State) -> float:
    """Mix a node's first estimate with its visited actions' values by their priors: v_mix of the paper's appendix D."""
    visits = 0
    priors = total = 0.0
    for edge in range(node.edges):
        if node.visits[edge]:
            visits += node.visits[edge]
            priors += node.priors[edge]
            total += node.priors[edge] * edge_value(node, edge, 0.0)
    return float(node.value + (visits * total / priors if visits else 0.0)) / (1 + visits)


@inlined
def _is_allowed(node: State, edge: int) -> bool:
    """A proof outranks any value. A won node allows only its wins, and a proven loss is allowed only if all lose."""
    return bool(node.results[edge] == node.result or (node.result != 1 and node.results[edge] != -1))


@unchecked
def improved_logit(tree: State, node: State, edge: int) -> float:
    """Return log prior + sigma(completed Q), the improved policy of Danihelka et al. 2022, section 4.

    Q is halved, since the paper's values span 1 and these span 2. Proven wins are all alike, and so are proven losses:
    `_is_allowed` ranks them against the other actions.
    """
    if node.results[edge] == 1 or node.results[edge] == -1:
        return 0.0
    most_visits = 0
    for other in range(node.edges):
        most_visits = max(most_visits, node.visits[other])
    value = edge_value(node, edge, 0.0 if node.visits[edge] else _mixed_value(node))
    weight = (tree.maxvisit_init + most_visits) * tree.value_scale
    return float(math.log(node.priors[edge]) + weight * value / 2)


@unchecked
def gumbel_edge(tree: State, node: State, visits: int) -> int:
    """Choose the best by Gumbel noise and improved logit among the actions visited just `visits` times."""
    best, best_score = 0, (False, -np.inf)
    for edge in range(node.edges):
        if node.visits[edge] == visits:
            score = (_is_allowed(node, edge), tree.gumbels[edge] + improved_logit(tree, node, edge))
            if score > best_score:
                best, best_score = edge, score
    return best


@unchecked
def final_edge(tree: State, node: State) -> int:
    """Choose the action to play: a proven win, or else the most visited, or a proven draw if that is better."""
    favourite, best_score = 0, (False, 0, -np.inf)
    drawing = -1
    for edge in range(node.edges):
        if node.results[edge] == 1:
            return edge
        if node.results[edge] == 0:
            drawing = edge
        merit = edge_value(node, edge, -1)
        if tree.max_num_considered_actions:
            merit = tree.gumbels[edge] + improved_logit(tree, node, edge)
        score = (_is_allowed(node, edge), int(node.visits[edge]), merit)
        if score > best_score:
            favourite, best_score = edge, score
    return drawing if drawing >= 0 and edge_value(node, favourite, -1) < 0 else favourite


@unchecked
def prove(node: State, edge: int, result: int) -> None:
    """Record an action's proven result, and the node's if that settles it."""
    node.results[edge] = result
    best = -1
    for other in range(node.edges):
        best = max(best, node.results[other])
    node.result = 1 if result == 1 else best


@inlined
def set_values(tree: State, seat: int, value: float) -> None:
    """Give one seat a value, and share its opposite among the others."""
    for other in range(tree.players):
        tree.values[other] = value if other == seat else -value / (tree.players - 1)


@inlined
def weighted_value(tree: State, seat: int) -> float:
    """Return a seat's value, scaled by `gain_weight` if the result is good for the root's player."""
    return float(tree.values[seat] * (tree.gain_weight if tree.values[0] > 0 else 1.0))


@inlined
def is_done(tree: State, nodes: Array) -> bool:
    root = nodes[0]
    forced = tree.max_num_considered_actions and root.edges == 1  # Self-play learns nothing from a forced move.
    return bool(tree.size and (tree.simulations >= tree.num_simulations or root.result != UNPROVEN or forced))


@inlined
def visits_due(tree: State, root: State, schedule: Array) -> int:
    """Return how often the action that sequential halving tries next has been tried before."""
    return int(schedule[min(tree.max_num_considered_actions, root.edges), tree.simulations])


@unchecked
def back_up(tree: State, nodes: Array, proven: bool) -> None:
    """Add `tree.values` along the path. A proven result is passed up for as long as it proves each node in turn."""
    for depth in range(tree.depth - 1, -1, -1):
        node, edge = nodes[tree.path_nodes[depth]], tree.path_edges[depth]
        node.visits[edge] += 1
        node.totals[edge] += weighted_value(tree, node.seat)
        if proven:
            prove(node, edge, round(tree.values[node.seat]))
            proven = node.result != UNPROVEN
            if proven:
                set_values(tree, node.seat, float(node.result))
    for seat in range(tree.players):
        if tree.depth:
            tree.root_totals[tree.path_edges[0], seat] += tree.values[seat]
        else:
            tree.root_values[seat] = tree.values[seat]
    if tree.depth:  # Giving the root its first value is no simulation.
        tree.simulations += 1


@unchecked
def add_node(tree: State, node: State, state: State, actions: int, verdict: int) -> None:
    node.seat = state.seat
    node.edges = 0
    node.value = 0.0
    node.result = verdict if verdict else UNPROVEN
    for action in each_bit(actions):  # Edges stand in a random order, which breaks all later ties at random.
        edge = node.edges
        other = random_below(state, node.edges + 1)
        node.actions[edge] = node.actions[other]
        node.actions[other] = action
        node.visits[edge] = 0
        node.totals[edge] = 0.0
        node.results[edge] = node.result
        node.edges += 1
    node.priors[: node.edges] = 1 / node.edges
    tree.size += 1


@unchecked
def conclude(trees: Array, nodes: Array, actions: Array, policies: Array, values: Array) -> None:
    """Write each root's action, policy and values. `policies` and `values` arrive zeroed."""
    for row in range(len(trees)):
        tree = trees[row]
        root = nodes[row, 0]
        policy = policies[row]
        chosen = final_edge(tree, root)
        actions[row] = root.actions[chosen]
        top = -np.inf
        for edge in range(root.edges):
            if _is_allowed(root, edge):
                top = max(top, improved_logit(tree, root, edge))
        total = visited = 0.0
        for edge in range(root.edges):
            if tree.max_num_considered_actions or not tree.simulations:
                weight = math.exp(improved_logit(tree, root, edge) - top) if _is_allowed(root, edge) else 0.0
            elif root.result == UNPROVEN:
                weight = float(root.visits[edge])
            else:
                weight = 1.0 if edge == chosen else 0.0
            policy[root.actions[edge]] = weight
            total += weight
            if root.visits[edge]:
                visited += weight
                if root.results[edge] != UNPROVEN:
                    set_values(tree, 0, edge_value(root, edge, 0.0))
                for seat in range(tree.players):
                    mean = tree.root_totals[edge, seat] / root.visits[edge]
                    values[row, seat] += weight * (mean if root.results[edge] == UNPROVEN else tree.values[seat])
        for edge in range(root.edges):
            policy[root.actions[edge]] /= total
        set_values(tree, 0, float(root.result))
        for seat in range(tree.players):
            searched = values[row, seat] / visited if visited > 1e-6 else tree.root_values[seat]
            values[row, seat] = searched if root.result == UNPROVEN else tree.values[seat]


@unchecked
def accept_values(trees: Array, nodes: Array, rows: Array, priors: Array, values: Array) -> None:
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
        leaf.value = weighted_value(tree, leaf.seat)
        back_up(tree, nodes[rows[index]], proven=False)
