"""The compiled loops under every interface. They trust their arguments: callers validate first.

All but `step_all` keep the GIL, so threads that share an environment by mistake cannot corrupt memory.
"""

import functools
from collections.abc import Callable

from fourfold.core import Array, Rules, State
from fourfold.core.limits import MAX_GAME_STEPS
from fourfold.core.states import copy_blank
from fourfold.core.status import FORFEITED, LIVE, TRUNCATED, WON
from fourfold.jit.bits import random_below, write_mask
from fourfold.jit.decorators import atomic, inlined, unchecked

#: What a single step returns if the game is over after it, or if its action is illegal and so was not played.
ENDED = -1
ILLEGAL = -2
Arrays = tuple[Array, ...]


class Loops:
    """The loops, bound to one game's rules. Each is compiled when it is first called."""

    def __init__(self, rules: Rules, action_count: int) -> None:
        begin = rules.start
        apply = rules.apply
        observe = rules.observe

        @inlined
        def play_or_forfeit(state: State, action: int) -> None:
            if (action >= 0) & (action < action_count) & state.legal >> action:
                apply(state, action)
            else:
                state.status = FORFEITED
                state.legal = 0

        @inlined
        def begin_or_draw(states: Array, row: int, positions: Array) -> None:
            """Start from a random one of `positions`, or else a new game. The row keeps its random stream."""
            if len(positions):
                drawn = random_below(states[row], len(positions))
                stream = states[row].rng
                states[row] = positions[drawn]
                states[row].rng = stream
            else:
                begin(states[row])

        @inlined
        def show(state: State, seat: int, observation: Array, mask: Array) -> None:
            observe(state, seat, observation)
            write_mask(mask, state.legal if seat == state.seat else 0, action_count)

        @inlined
        def reward(state: State, seat: int, players: int) -> float:
            """Return one seat's share of `payments`."""
            sign = 0.0
            if state.status == WON:
                sign = 1.0
            elif state.status == FORFEITED:
                sign = -1.0
            return sign if seat == state.seat else 0.0 - sign / (players - 1)

        @atomic
        def first_refused(states: Array, rows: Array, actions: Array, strict: bool) -> int:
            """Find the first action that is out of range, in a finished game or, if `strict`, masked. Else -1."""
            for index in range(len(rows)):
                legal = states[rows[index]].legal
                action = actions[index]
                if (action < 0) | (action >= action_count) | (legal == 0) or (strict and not legal >> action & 1):
                    return index
            return -1

        @atomic
        def all_legal(legal: Array, actions: Array) -> bool:
            """Tell whether each action is in its row's bit set. With no branch, the loop is vectorised."""
            allowed = 1
            for row in range(len(legal)):
                allowed &= (actions[row] >= 0) & (actions[row] < action_count) & legal[row] >> (actions[row] & 63)
            return allowed != 0

        @atomic
        def start(states: Array, rows: Array, positions: Array) -> None:
            for row in rows:
                begin_or_draw(states, row, positions)

        @atomic
        def play(states: Array, rows: Array, actions: Array) -> None:
            for index in range(len(rows)):
                play_or_forfeit(states[rows[index]], actions[index])

        @atomic
        def look(states: Array, rows: Array, seats: Array, observations: Array, masks: Array) -> None:
            """Observe each row from `seats[row]`, or from the seat to act where that is negative."""
            for index in range(len(rows)):
                state = states[rows[index]]
                seat = seats[rows[index]]
                show(state, state.seat if seat < 0 else seat, observations[index], masks[index])

        @atomic
        def waiting(states: Array, rows: Array, seats: Array, out: Array) -> int:
            """List the live rows where another seat than `seats[row]` is to act."""
            count = 0
            for row in rows:
                if states[row].status == LIVE and states[row].seat != seats[row]:
                    out[count] = row
                    count += 1
            return count

        @atomic
        def results(states: Array, seats: Array, players: int, rewards: Array, flags: Array, winners: Array) -> None:
            """Write each row's reward for `seats[row]`, its (terminated, truncated, forfeited) flags and its winner."""
            for row in range(len(states)):
                state = states[row]
                rewards[row] = reward(state, seats[row], players)
                flags[0, row] = state.status != LIVE and state.status != TRUNCATED
                flags[1, row] = state.status == TRUNCATED
                flags[2, row] = state.status == FORFEITED
                winners[row] = state.seat if state.status == WON else -1

        @unchecked
        def step_all(first: int, stop: int, games: Arrays, actions: Array, autoreset: bool, out: Arrays) -> None:
            """Play, pay, restart and observe some rows in one pass. A negative action skips its row."""
            states, positions, legal = games
            observations, masks, seats, rewards, terminated, truncated, forfeited = out
            players = rewards.shape[1]
            paid = rewards.flat
            for index in range(first * players, stop * players):
                paid[index] = 0
            for row in range(first, stop):
                state = states[row]
                if actions[row] >= 0:
                    play_or_forfeit(state, actions[row])
                status = state.status
                terminated[row] = (status != LIVE) & (status != TRUNCATED)
                truncated[row] = status == TRUNCATED
                forfeited[row] = status == FORFEITED
                if status != LIVE and actions[row] >= 0:
                    for seat in range(players):
                        rewards[row, seat] = reward(state, seat, players)
                    if autoreset:
                        begin_or_draw(states, row, positions)
                seats[row] = state.seat
                legal[row] = state.legal
                show(state, state.seat, observations[row], masks[row])

        @atomic
        def play_one(states: Array, action: int, observation: Array, mask: Array) -> int:
            """Play an action, and observe for whoever acts next. Return that seat, ENDED or ILLEGAL."""
            state = states[0]
            if not state.legal >> action & 1:
                return ILLEGAL
            apply(state, action)
            show(state, state.seat, observation, mask)
            return state.seat if state.status == LIVE else ENDED

        @atomic
        def look_one(states: Array, seat: int, observation: Array, mask: Array) -> None:
            show(states[0], seat, observation, mask)

        @atomic
        def begin_one(states: Array, positions: Array, is_new: bool, observation: Array, mask: Array) -> int:
            """Begin a game if `is_new`. Observe for the seat to act, and return that seat."""
            if is_new:
                begin_or_draw(states, 0, positions)
            show(states[0], states[0].seat, observation, mask)
            return int(states[0].seat)

        self.first_refused = first_refused
        self.all_legal = all_legal
        self.start = start
        self.play = play
        self.look = look
        self.waiting = waiting
        self.results = results
        self.step_all = step_all
        self.play_one = play_one
        self.look_one = look_one
        self.begin_one = begin_one


loops_for = functools.cache(Loops)


@functools.cache
def reply_loop(rules: Rules, action_count: int, choose: Callable[[State], int]) -> Callable[..., int]:
    """Compile whole steps against a scripted opponent. As through `act`, the opponent sees only its observation."""
    begin = rules.start
    apply = rules.apply
    observe = rules.observe
    restore = rules.restore

    # One function does both, since a second would compile the opponent all over again.
    @atomic
    def advance(
        states: Array, blank: Array, seen: Array, observation: Array, mask: Array, is_new: bool, seat: int, action: int
    ) -> int:
        """Begin a game if it `is_new`, or else play the learner's action. Then reply. Return LIVE, ENDED or ILLEGAL."""
        state = states[0]
        if is_new:
            begin(state)
        elif state.legal >> action & 1:
            apply(state, action)
        else:
            return ILLEGAL
        for _ in range(MAX_GAME_STEPS + 1):
            if state.status != LIVE or state.seat == seat:
                observe(state, seat, observation)
                write_mask(mask, state.legal, action_count)
                return LIVE if state.status == LIVE else ENDED
            observe(state, state.seat, observation)
            view = copy_blank(blank, seen, 0)
            if not restore(view, observation) or view.legal != state.legal or not state.legal:
                raise RuntimeError("a live game must have legal actions, and restore() must find the same ones")
            apply(state, choose(view))
        raise RuntimeError("the game neither ends nor comes back to the learner")

    return advance
