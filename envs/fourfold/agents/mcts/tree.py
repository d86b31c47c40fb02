"""The records of a search tree, and the compiled steps on one node.

A node stands for what its acting player knows, so with hidden tiles this is information-set search, and without
them positions reached in several ways share a node.
"""

import functools
import math
from typing import Any

import numpy as np

from fourfold.arrays import Array, State
from fourfold.jit.decorators import compiled, inlined

#: A proven result is +1, 0 or -1 for the node's player.
UNPROVEN = 2
MAX_DEPTH, MAX_SEATS = 64, 4
#: An action that has not been tried is taken to be this much worse than its node.
_UNTRIED_PENALTY = 0.1


@functools.cache
def node_dtype(edges: int) -> np.dtype[Any]:
    """`totals` sum the values that came back, for the node's player. `value` is its own first estimate."""
    per_edge = [("priors", "f4"), ("totals", "f4"), ("visits", "i4"), ("actions", "i1"), ("results", "i1")]
    own = [("key", "u8"), ("value", "f4"), ("seat", "i1"), ("edges", "i1"), ("result", "i1")]
    return np.dtype([*own, *((name, kind, (edges,)) for name, kind in per_edge)], align=True)


@functools.cache
def tree_dtype(edges: int) -> np.dtype[Any]:
    """A tree's settings and counters, the path of the simulation under way, and the root's sums for every seat."""
    return np.dtype(
        [
            *((name, "f8") for name in ("own_exploration", "others_exploration", "gain_weight")),
            *((name, "f8") for name in ("value_scale", "visit_offset")),
            *((name, "i8") for name in ("players", "budget", "considered", "simulations", "size", "depth", "leaf")),
            ("scripts_others", "?"),
            ("values", "f8", (MAX_SEATS,)),
            ("root_values", "f8", (MAX_SEATS,)),
            ("root_totals", "f8", (edges, MAX_SEATS)),
            ("gumbels", "f8", (edges,)),
            ("path_nodes", "i4", (MAX_DEPTH,)),
            ("path_edges", "i4", (MAX_DEPTH,)),
        ],
        align=True,
    )


def halving_schedule(edges: int, simulations: int) -> Array:
    """Plan sequential halving (Danihelka et al. 2022, section 3.3).

    Entry `[m, s]` is how often an action must have been visited to get simulation s, when m are considered.
    """
    schedule = np.zeros((edges + 1, simulations), np.int64)
    for considered in range(2, edges + 1):
        plan: list[int] = []
        left, visits = considered, 0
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


@inlined
def _visits_and_mean(node: State) -> tuple[int, float]:
    visits, total = 0, float(node.value)
    for edge in range(node.edges):
        visits += node.visits[edge]
        total += node.totals[edge]
    return visits, total / (visits + 1)


@compiled
def puct_edge(tree: State, node: State) -> int:
    """Choose by PUCT, never an action that is proven to lose."""
    visits, mean = _visits_and_mean(node)
    weight = (tree.others_exploration if node.seat else tree.own_exploration) * math.sqrt(visits + 1)
    best, best_score = 0, -np.inf
    for edge in range(node.edges):
        score = edge_value(node, edge, mean - _UNTRIED_PENALTY) + weight * node.priors[edge] / (1 + node.visits[edge])
        if node.results[edge] != -1 and score > best_score:
            best, best_score = edge, score
    return best


@inlined
def _most_visits(node: State) -> int:
    most = 0
    for edge in range(node.edges):
        most = max(most, node.visits[edge])
    return most


@inlined
def _mixed_value(node: State) -> float:
    """Mix a node's first estimate with its visited actions' values by their priors: v_mix of the paper's appendix D."""
    visits, priors, total = 0, 0.0, 0.0
    for edge in range(node.edges):
        if node.visits[edge]:
            visits += node.visits[edge]
            priors += node.priors[edge]
            total += node.priors[edge] * edge_value(node, edge, 0.0)
    return float(node.value + (visits * total / priors if visits else 0.0)) / (1 + visits)


@compiled
def improved_logit(tree: State, node: State, edge: int) -> float:
    """Return log prior + sigma(completed Q), the improved policy of Danihelka et al. 2022, section 4.

    Q is halved, since the paper's values span 1 and these span 2. A proven win or loss outweighs all else.
    """
    if node.results[edge] == 1 or node.results[edge] == -1:
        return 100.0 * float(node.results[edge])
    value = edge_value(node, edge, 0.0 if node.visits[edge] else _mixed_value(node))
    weight = (tree.visit_offset + _most_visits(node)) * tree.value_scale
    return float(math.log(node.priors[edge]) + weight * value / 2)


@compiled
def gumbel_edge(tree: State, node: State, visits: int) -> int:
    """Choose the best by Gumbel noise and improved logit among the actions visited just `visits` times."""
    best, best_score = 0, -np.inf
    for edge in range(node.edges):
        if node.visits[edge] == visits:
            score = tree.gumbels[edge] + improved_logit(tree, node, edge)
            if score > best_score:
                best, best_score = edge, score
    return best


@compiled
def final_edge(tree: State, node: State) -> int:
    """Choose the action to play: a proven win, else the search's favourite unless a proof says better."""
    favourite, best_score, drawing = 0, -np.inf, -1
    for edge in range(node.edges):
        result = node.results[edge]
        if result == 1:
            return edge
        drawing = edge if result == 0 else drawing
        tie_break = (
            tree.gumbels[edge] + improved_logit(tree, node, edge) if tree.considered else edge_value(node, edge, -1)
        )
        score = 1e4 * node.visits[edge] + tie_break - (1e12 if result == -1 else 0)
        if score > best_score:
            favourite, best_score = edge, score
    return drawing if drawing >= 0 and edge_value(node, favourite, -1) < 0 else favourite


@compiled
def prove(node: State, edge: int, result: int) -> None:
    """Record an action's proven result, and the node's if that settles it."""
    node.results[edge] = result
    best = -1
    for other in range(node.edges):
        best = max(best, node.results[other])
    node.result = 1 if result == 1 else best
