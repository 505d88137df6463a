"""One library's process, seen from outside."""

from __future__ import annotations

import os
import pickle
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from .worker import Problem

_SLOW_BLAS_SETTINGS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")  # they can halve NumPy's matrix speed


class Failed(Exception):
    """A request raised, or its process died."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.detail)
        self.problem = problem


class Process:
    """Runs a `Worker`. It starts at the first request, and again after a crash, which so costs only one case."""

    def __init__(self, library: str, python: str, worker: str = "suites", **environment: str) -> None:
        self._command = [python, str(Path(__file__).with_name("bootstrap.py")), library, worker]
        self._environment = {k: v for k, v in os.environ.items() if k not in _SLOW_BLAS_SETTINGS} | environment
        self._child: subprocess.Popen[bytes] | None = None
        self._folder = tempfile.TemporaryDirectory(prefix="msops-bench-")  # MindSpore leaves files where it runs
        self._log = Path(self._folder.name, "log")

    def ask(self, method: str, *args: object) -> Any:
        child = self._child = self._child or self._start()
        assert child.stdin
        assert child.stdout
        try:
            pickle.dump((method, args), child.stdin)
            child.stdin.flush()
            reply = pickle.load(child.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            self._stop()
            last_line = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
            reply = Problem("crashed", f"exit status {child.returncode}. {last_line[:200]}".strip())
        if isinstance(reply, Problem):
            raise Failed(reply)
        return reply

    def _start(self) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        with self._log.open("wb") as log:
            return subprocess.Popen(
                self._command, stdin=pipe, stdout=pipe, stderr=log, env=self._environment, cwd=self._folder.name
            )

    def _stop(self) -> None:
        if child := self._child:
            self._child = None
            with suppress(subprocess.TimeoutExpired):
                child.communicate(timeout=5)  # closes the pipe, which a worker takes as its cue to exit
            child.kill()
            child.wait()

    def __enter__(self) -> Process:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._folder.cleanup()
