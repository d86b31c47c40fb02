"""The inside of an entrant's process."""

import logging
import os
import pickle
import random
import sys
from contextlib import ExitStack, suppress

import numpy as np

import fourfold
from fourfold.agents.checks import CheckedAgent
from fourfold.core import Game
from fourfold.core.errors import AgentError, FourfoldError, collected_warnings, error_text
from fourfold_lab.evaluation.contestants import Contestant
from fourfold_lab.evaluation.messages import POSITION, Act, Compiling, Done, Failed, Load, Request, Seed, Tell, WarmUp
from fourfold_lab.parallel.channel import Channel
from fourfold_lab.parallel.threads import threads
from fourfold_lab.tracebacks import file_and_line


def host_entrant(channel: Channel) -> None:
    logging.getLogger("fourfold").disabled = True  # The referee is sent the warnings, and logs them.
    host = _Host(channel)
    while True:
        channel.send(host.reply_to(channel.receive()))


class _Host:
    _contestant: Contestant
    _agent: CheckedAgent

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._for_life = ExitStack()
        self._faulty_row = 0

    def reply_to(self, request: Request) -> Done | Failed:
        try:
            return self._obey(request)
        except Exception as error:
            kind = error.kind if isinstance(error, AgentError) else "error"
            text = str(error) if isinstance(error, FourfoldError) else error_text(error)
            return Failed(kind=kind, message=text + file_and_line(error.__cause__), row=self._faulty_row)

    def _obey(self, request: Request) -> Done:
        match request:
            case WarmUp(pickled_game):
                from fourfold.jit.events import report_compiling

                _use_once(pickle.loads(pickled_game))
                report_compiling(lambda has_begun: self._channel.send(Compiling(has_begun)))
                return Done()
            case Load():
                with collected_warnings() as warnings:
                    self._load(request)
                return Done(warnings=warnings)
            case Seed(seed):
                _seed_global_generators(seed)
                self._agent = self._contestant.seeded(seed)
                return Done(is_player=self._agent.is_player, masked_choices=self._agent.masked_choices)
            case Tell(method, arguments):
                self._agent.tell(method, *arguments, position=lambda: POSITION)
                return Done()
            case Act(observations, action_masks, places):
                actions = self._agent.act(observations, action_masks, self._position, places)
                return Done(actions=actions, masked_choices=self._agent.masked_choices)

    def _load(self, request: Load) -> None:
        """Set the path and the current folder as for a script, and make the agent."""
        sys.path[:] = [entry for entry in sys.path if entry not in request.foreign_paths]
        if request.import_root is not None:
            sys.path.insert(0, str(request.import_root))
        if request.folder.is_dir():  # A node of a cluster may lack it.
            os.chdir(request.folder)
        game = pickle.loads(request.pickled_game)
        spec = pickle.loads(request.pickled_spec)
        self._contestant = Contestant(spec, game, request.folder, request.may_forfeit)
        self._for_life.enter_context(threads(1))  # As in every match.

    def _position(self, row: int) -> str:
        self._faulty_row = row
        return POSITION


def _seed_global_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def _use_once(game: Game) -> None:
    """Call what a player may call while it chooses. A game need not have all of it."""
    from fourfold.core.encodings import ENCODINGS

    observations = fourfold.batch(game, 1, seed=0).reset().observation
    game.states_from(observations)
    with suppress(FourfoldError):
        game.show(observations[0])
        game.read_action(observations[0], "Answer: 0")
    for form in ENCODINGS:
        with suppress(FourfoldError):
            game.encode(observations, form)
