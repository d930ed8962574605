"""Processes that never outlive the one that started them, however it ends."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any


class Child(subprocess.Popen[str]):
    """Runs a module. It is told to stop by the end of its stdin, and does not hear Ctrl-C."""

    def __init__(self, module: str, *arguments: str, **options: Any) -> None:
        command = [sys.executable, "-P", "-m", module, *arguments]
        super().__init__(
            command, stdin=subprocess.PIPE, text=True, start_new_session=True, **options
        )

    def stop(self, within_s: float = 20.0) -> None:
        assert self.stdin
        self.stdin.close()
        try:
            self.wait(within_s)
        except subprocess.TimeoutExpired:
            self.kill()
            self.wait()


def when_told_to_stop(stop: Callable[[], object]) -> None:
    def watch() -> None:
        while os.read(0, 1):
            pass
        stop()

    threading.Thread(target=watch, daemon=True).start()
