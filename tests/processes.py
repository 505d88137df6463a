"""Running Python in a new process."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[1]
PRELUDE = "import os, sys\nimport numpy as np\nimport msops as ms\nfrom msops import Tensor, nn, ops\n"


def run_python(*args, **environment):
    """The output of a process that must succeed. An environment variable given as None is removed."""
    variables = {name: str(value) for name, value in {**os.environ, **environment}.items() if value is not None}
    done = subprocess.run([sys.executable, *args], env=variables, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done.stdout


def run_program(source, **environment):
    return run_python("-c", PRELUDE + textwrap.dedent(source), **environment)
