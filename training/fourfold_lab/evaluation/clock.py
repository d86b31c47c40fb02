"""Waits for an entrant's reply, for as long as it is allowed."""

import math
import time
from dataclasses import dataclass

from fourfold_lab.evaluation.messages import Compiling, Done, Failed
from fourfold_lab.parallel.children import Child


@dataclass(kw_only=True)
class Clock:
    """The seconds that are left for one request. Compiling has an allowance of its own."""

    thinking: float = math.inf
    compiling: float = math.inf
    is_compiling: bool = False

    def wait_for_reply(self, child: Child) -> Done | Failed:
        """Raise `TimeoutError` once the allowance that is running is used up."""
        while True:
            started = time.monotonic()
            message: Done | Failed | Compiling = child.receive(self.compiling if self.is_compiling else self.thinking)
            if not isinstance(message, Compiling):
                return message
            self._charge(time.monotonic() - started)
            self.is_compiling = message.has_begun

    def _charge(self, seconds: float) -> None:
        if self.is_compiling:
            self.compiling -= seconds
        else:
            self.thinking -= seconds
