"""The threads of the numerical libraries."""

import functools
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController

_thread_pools = functools.cache(ThreadpoolController)


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Set the threads of NumPy's BLAS and of torch for a block."""
    with _thread_pools().limit(limits=count, user_api="blas"), ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(count)
        yield
