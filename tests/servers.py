"""Runs a command with `--web` in a real process."""

import contextlib
import re
import subprocess

import httpx

from commands import COMMAND


@contextlib.contextmanager
def serving(*arguments):
    command = [*COMMAND, *map(str, arguments), "--web", "--port", "0", "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://\S+", server.stdout.readline())[0]
            with httpx.Client(base_url=address, trust_env=False, timeout=120) as client:
                yield client
        finally:
            server.kill()
