"""Signal handlers that last for a block."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def handled(handler: Callable[..., None], *signals: signal.Signals) -> Iterator[None]:
    """Only the main thread can handle signals, so in any other this does nothing."""
    is_main = threading.current_thread() is threading.main_thread()
    with ExitStack() as restore:
        for number in signals if is_main else ():
            restore.callback(signal.signal, number, signal.signal(number, handler))
        yield
