"""Processes that never outlive the one that started them, however it ends."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any


class Child(subprocess.Popen[str]):
    """A process that runs a module. It does not hear Ctrl-C, and stops when its stdin ends.

    The module must call `when_told_to_stop`. `options` are passed to `subprocess.Popen`.
    """

    def __init__(self, module: str, *arguments: str, **options: Any) -> None:
        if sys.platform == "win32":
            options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
        else:
            options["start_new_session"] = True
        command = [sys.executable, "-P", "-m", module, *arguments]
        super().__init__(command, stdin=subprocess.PIPE, text=True, **options)

    def stop(self, within_s: float = 20.0) -> None:
        """Ask the process to stop, and kill it if it has not after `within_s` seconds."""
        assert self.stdin
        self.stdin.close()
        try:
            self.wait(within_s)
        except subprocess.TimeoutExpired:
            self.kill()
            self.wait()


def when_told_to_stop(stop: Callable[[], object]) -> None:
    """In a `Child`, call `stop` from a thread once the parent asks for that, or dies."""
    # On Windows, a process that inherits a pipe as stdin hangs while another waits to read it.
    pipe, nothing = os.dup(0), os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)

    def watch() -> None:
        while os.read(pipe, 1):
            pass
        stop()

    threading.Thread(target=watch, daemon=True).start()
