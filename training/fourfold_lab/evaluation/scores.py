"""Keeps the score of a command's matches as their games end."""

from collections import defaultdict
from collections.abc import Generator, Sequence
from contextlib import closing

import numpy as np

from fourfold.core import Array
from fourfold.core.errors import warn
from fourfold.core.status import FORFEITED, TRUNCATED
from fourfold_lab.evaluation.commands import Progress
from fourfold_lab.evaluation.match_jobs import DRAW, LOSS, WIN, Finished, Pairing
from fourfold_lab.evaluation.referee import Referee
from fourfold_lab.evaluation.results import MatchResult, RefereedFields, SeatResult
from fourfold_lab.evaluation.sides import HOPELESS_GAMES, Conduct
from fourfold_lab.evaluation.statistics import mean_interval, padded_moments

_UNPLAYED = -1


class Match:
    """The games of one pairing so far. Its arrays are `[the agent's seat, round]`."""

    def __init__(self, pairing: Pairing, players: int, starts_repeat: bool) -> None:
        self.pairing = pairing
        self.players = players
        #: Whether rounds start from the user's positions, so that one may repeat another and be no new evidence.
        self.starts_repeat = starts_repeat
        self.agent = Conduct()
        self.opponent = Conduct()
        self.fingerprints = np.zeros((players, pairing.rounds), np.uint64)
        self._statuses = np.zeros((players, pairing.rounds), np.int8)
        self._outcomes = np.full((players, pairing.rounds), _UNPLAYED, np.int8)
        self._fresh_deals = False
        self.games = 0

    def add(self, finished: Finished) -> None:
        cells = finished.seats, finished.rounds
        self.fingerprints[cells] = finished.fingerprints
        self._statuses[cells] = finished.statuses
        self._outcomes[cells] = finished.outcomes
        self._fresh_deals = finished.fresh_deals
        self.agent.add(finished.agent)
        self.opponent.add(finished.opponent)
        self.games += len(finished.outcomes)

    @property
    def planned_games(self) -> int:
        return self._outcomes.size

    @property
    def is_given_up(self) -> bool:
        return self.games < self.planned_games and (self.agent.is_hopeless or self.opponent.is_hopeless)

    @property
    def is_over(self) -> bool:
        return self.games == self.planned_games or self.is_given_up

    @property
    def begun_rounds(self) -> Array:
        """Mark the rounds of which a game has been played."""
        return np.asarray((self._outcomes != _UNPLAYED).any(axis=0))

    def round_scores(self) -> Array:
        """Return the mean score in each round that has begun."""
        outcomes = self._outcomes[:, self.begun_rounds]
        points = (outcomes == WIN) + (outcomes == DRAW) / self.players
        return np.asarray(points.sum(axis=0) / (outcomes != _UNPLAYED).sum(axis=0))

    def result(self) -> MatchResult:
        is_played = self._outcomes != _UNPLAYED
        by_seat = tuple(self._seat_result(seat) for seat in range(self.players) if is_played[seat].any())
        games = sum(seat.games for seat in by_seat)
        wins = sum(seat.wins for seat in by_seat)
        draws = sum(seat.draws for seat in by_seat)
        score = (wins + draws / self.players) / games

        rounds = distinct_rounds([self])
        total = score * rounds
        total_of_squares = float(np.square(self.round_scores()).mean()) * rounds
        _, variance = padded_moments(rounds, total, total_of_squares)
        is_forfeited = self._statuses == FORFEITED
        return MatchResult(
            opponent=self.pairing.opponent.name,
            games=games,
            wins=wins,
            draws=draws,
            losses=games - wins - draws,
            score=score,
            interval=mean_interval(rounds, total, total_of_squares),
            standard_error=variance**0.5,
            by_seat=by_seat,
            distinct_games=len(np.unique(self.fingerprints[is_played])),
            fresh_deals=self._fresh_deals,
            forfeits=_count(is_forfeited & (self._outcomes == LOSS)),
            opponent_forfeits=_count(is_forfeited & (self._outcomes == WIN)),
            truncated=_count(self._statuses == TRUNCATED),
            masked_choices=self.agent.masked_choices,
            opponent_masked_choices=self.opponent.masked_choices,
        )

    def _seat_result(self, seat: int) -> SeatResult:
        wins, draws, losses = (_count(self._outcomes[seat] == outcome) for outcome in (WIN, DRAW, LOSS))
        games = wins + draws + losses
        score = (wins + draws / self.players) / games
        return SeatResult(seat=seat, games=games, wins=wins, draws=draws, losses=losses, score=score)


def _count(marks: Array) -> int:
    return int(np.count_nonzero(marks))


def distinct_rounds(matches: Sequence[Match]) -> int:
    """Count the rounds of some equally long matches, without those that repeat another in every one of them."""
    begun = matches[0].begun_rounds
    if not matches[0].starts_repeat:
        return _count(begun)
    fingerprints = np.concatenate([match.fingerprints[:, begun] for match in matches])
    return int(np.unique(fingerprints, axis=1).shape[1])


class Scoresheet:
    def __init__(self, referee: Referee, pairings: Sequence[Pairing]) -> None:
        self.game = referee.game
        self.seed = referee.seed
        self.positions = referee.positions
        self._is_refereed = referee.plan.is_refereed
        starts_repeat = referee.positions is not None
        #: One for each pairing. Some may have no games.
        self.matches = [Match(pairing, referee.game.players, starts_repeat) for pairing in pairings]
        #: What cut the games short, if anything did.
        self.error: BaseException | None = None

    def fill(self, games: Generator[Finished, None, None], progress: Progress | None) -> None:
        """Count games until they end. An error, Ctrl-C included, is kept and not raised."""
        report = progress or (lambda done, total: None)
        done = 0
        total = sum(match.planned_games for match in self.matches)
        try:
            with closing(games):
                report(done, total)
                for finished in games:
                    match = self.matches[finished.match]
                    match.add(finished)
                    done += len(finished.outcomes)
                    if match.is_given_up:
                        done += match.planned_games - match.games
                    report(done, total)
        except BaseException as error:
            self.error = error
            self._name_the_interrupted_match(error)
        self._warn_of_short_matches()

    def _name_the_interrupted_match(self, error: BaseException) -> None:
        waiting = [match for match in self.matches if not match.is_over]
        names_a_thinker = hasattr(error, "__notes__")
        if waiting and isinstance(error, KeyboardInterrupt) and not names_a_thinker:
            error.add_note(f"{waiting[0].pairing} was being played.")

    def _warn_of_short_matches(self) -> None:
        hopeless = dict.fromkeys(
            match.pairing.agent.name if match.agent.is_hopeless else match.pairing.opponent.name
            for match in self.matches
            if match.is_given_up
        )
        if hopeless:
            warn(
                f"These entrants had faults in {HOPELESS_GAMES} games of a match and finished none without, so that "
                f"match was ended: {', '.join(hopeless)}."
            )
        for match in self.matches:
            if match.games and not match.is_over:
                warn(f"{match.pairing} was cut short after {match.games:,} of {match.planned_games:,} games.")

    def refereed_fields(self) -> RefereedFields:
        totals = defaultdict[str, Conduct](Conduct)
        for match in self.matches:
            totals[match.pairing.agent.name].add(match.agent)
            totals[match.pairing.opponent.name].add(match.opponent)
        timed = totals if self._is_refereed else {}
        return RefereedFields(
            game=self.game,
            seed=self.seed,
            positions=self.positions,
            faults=tuple(fault for conduct in totals.values() for fault in conduct.faults.values()),
            failed=tuple(name for name, conduct in totals.items() if conduct.has_failed),
            move_seconds={name: conduct.seconds / conduct.moves for name, conduct in timed.items() if conduct.moves},
        )
