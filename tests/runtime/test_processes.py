"""Forks, process pools, threads, signals and exits, each in a process of its own."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

from ..processes import PRELUDE, run_program, run_python

pytestmark = [pytest.mark.level1, pytest.mark.skipif(sys.platform != "linux", reason="uses fork and /proc")]

RIGHT = """
        def is_right(size=400_000, dtype="int64", bit=1):
            x = np.arange(size).astype(dtype)
            return np.array_equal((Tensor(x) | bit).asnumpy(), x | bit)
"""


def test_fork_at_any_time(tmp_path):
    """Before the first use, and then while another thread imports Numba, compiles and computes."""
    program = """
        import faulthandler, signal, threading, time, warnings
        faulthandler.dump_traceback_later(40, exit=True)
        warnings.simplefilter("ignore", DeprecationWarning)

        def forked(dtype):
            if not (child := os.fork()):
                signal.alarm(20)
                os._exit(not is_right(dtype=dtype))
            return os.waitpid(child, 0)[1]

        def work():
            while not done:
                outcomes.extend(is_right(dtype=dtype) for dtype in ("int8", "int16", "int32", "uint8", "uint32"))

        statuses, outcomes, done = [forked("int64")], [], False
        (thread := threading.Thread(target=work)).start()
        for turn in range(12):
            time.sleep(0.02 * (turn % 4))
            statuses.append(forked(["int64", "uint16"][turn // 6]))
        done = True
        thread.join()
        print(set(statuses), set(outcomes))
    """
    assert run_program(RIGHT + program, MSOPS_CACHE_DIR=tmp_path) == "{0} {True}\n"


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing(method, tmp_path):
    (tmp_path / "main.py").write_text(
        PRELUDE
        + f"""
import multiprocessing

class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.bits = ms.Parameter(Tensor(np.arange(300_000)))

    def construct(self, x):
        return (x | self.bits).sum()

if __name__ == "__main__":
    net, inputs = Net(), [Tensor(bit) for bit in range(4)]
    expected = [net(x).item() for x in inputs]
    with multiprocessing.get_context({method!r}).Pool(2) as pool:
        print([y.item() for y in pool.map(net, inputs)] == expected)
"""
    )
    assert run_python(tmp_path / "main.py", PYTHONPATH=os.pathsep.join(sys.path)) == "True\n"


def test_eight_threads_from_the_first_call_on(tmp_path):
    program = """
        from concurrent.futures import ThreadPoolExecutor
        sys.setswitchinterval(1e-5)

        class Net(nn.Cell):
            def __init__(self, k):
                super().__init__()
                self.k = ms.Parameter(Tensor(float(k)))

            def construct(self, x):
                return (x * x * self.k).sum(-1)

        shared = Net(3)

        def work(number):
            own = Net(number)
            for turn in range(60):
                x = np.full((turn % 5 + 1, 7 if turn % 3 else 40_000), number % 3, np.float32)
                for net, k in ((shared, 3), (own, number)):
                    value, slope = ms.value_and_grad(net)(Tensor(x))
                    assert np.array_equal(value, (x * x * k).sum(-1)) and np.array_equal(slope, 2 * k * x)
                    assert np.array_equal(net(Tensor(x)), value)

        with ThreadPoolExecutor(8) as executor:
            print(len([*executor.map(work, range(8))]))
    """
    assert run_program(program, MSOPS_CACHE_DIR=tmp_path) == "8\n"


def test_ctrl_c_at_any_time(tmp_path):
    program = """
        import random, signal, time
        w = ms.Parameter(Tensor(np.ones(200_000, np.float32)))

        @ms.jit
        def step(x):
            slope = ms.grad(lambda x: (x * x * w).sum())(x)
            ops.assign(w, w * 1.0)
            return slope.max()

        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
        signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
        random.seed(0)
        x, interrupted = Tensor(np.full(200_000, 3, np.float32)), 0
        for turn in range(400):
            try:
                signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-6, 0.05 if turn < 12 else 1e-3))
                deadline = time.monotonic() + 1  # Python drops an exception that it raises inside a finaliser
                while time.monotonic() < deadline:
                    step(x)
            except KeyboardInterrupt:
                interrupted += 1
            if turn >= 12:
                assert step(x).item() == 6 and (x + 1)._recording is None
        print(interrupted > 300)
    """
    assert run_program(program, MSOPS_CACHE_DIR=tmp_path) == "True\n"


def test_other_libraries_keep_their_threads():
    program = """
        import scipy.linalg, threadpoolctl

        def settings():
            pools = {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
            return pools, dict(os.environ), os.sched_getaffinity(0)

        before = settings()
        x = np.ones((300, 300), np.float32)
        assert is_right() and np.array_equal(Tensor(x) @ Tensor(x), x @ x)
        print(before == settings())
    """
    assert run_program(RIGHT + program) == "True\n"


def test_an_idle_process_uses_no_cpu():
    program = """
        import time
        from pathlib import Path
        ms.set_context(runtime_num_threads=4)
        before = set(os.listdir("/proc/self/task"))
        assert is_right(4_000_000)
        workers = [Path("/proc/self/task", task) for task in set(os.listdir("/proc/self/task")) - before]
        for _ in range(100):  # until a whole interval passes in which none of them runs
            first = [(worker / "schedstat").read_text() for worker in workers]
            time.sleep(0.2)
            if first == [(worker / "schedstat").read_text() for worker in workers]:
                sys.exit(print(len(workers)))
    """
    assert run_program(RIGHT + program) == "3\n"


def test_exit_is_silent_while_a_daemon_thread_computes():
    source = f"""if True:{RIGHT}
        import threading
        assert is_right()
        threading.Thread(target=lambda: [is_right() for _ in iter(int, 1)], daemon=True).start()
        assert is_right()
    """
    done = subprocess.run([sys.executable, "-c", PRELUDE + source], capture_output=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


@pytest.mark.parametrize(("value", "expected"), [("1", 1), ("1,4", 1), ("0", None), ("many", None)])
def test_omp_num_threads_limits_the_default(value, expected):
    program = "from msops.runtime.device import thread_count; print(thread_count())"
    usual = run_program(program, OMP_NUM_THREADS=None)
    assert run_program(program, OMP_NUM_THREADS=value) == (f"{expected}\n" if expected else usual)


def test_a_terminal_shows_that_kernels_compile(tmp_path):
    program = "from msops.kernels.exclusive import _Burst; _Burst.SHOWN_AFTER = 0.05\n"
    program += "[ops.cosh(Tensor(np.ones(3, t))) for t in 'efdbhil']"
    ours, theirs = os.openpty()
    environment = {**os.environ, "MSOPS_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", PRELUDE + program], stderr=theirs, env=environment, check=True)
    os.write(theirs, b".")
    shown = os.read(ours, 1 << 16)
    os.close(ours), os.close(theirs)
    assert b"compiling kernel" in shown
    assert shown.rstrip(b".").endswith(b"\x1b[K")


def test_a_dask_cluster_maps_a_cell_over_more_than_its_memory():
    output = run_python("-m", "msops.examples.dask_blocks", "--gigabytes", "2.6")
    workers, threads, mean = re.search(r"on (\d+) workers.* (\d+) threads.*score: ([\d.]+)", output, re.S).groups()
    sample = np.cosh(np.random.default_rng(1).random((2000, 1024)) * np.linspace(0.5, 1.5, 1024))
    assert workers == threads
    assert float(mean) == pytest.approx(np.sort(sample)[:, 511].mean(), abs=2e-3)
