import gc
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from msops import Tensor, ops
from msops.kernels import cache, exclusive, loader

from ..processes import ROOT, run_program, run_python

pytestmark = pytest.mark.level1

FIRST_RESULT = "print((Tensor([1, 2]) | 4).tolist(), 'numba' in sys.modules)"
COMPILED, LOADED = "[5, 6] True\n", "[5, 6] False\n"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")


def test_a_second_process_never_imports_numba_and_survives_damage(tmp_path):
    assert [run_program(FIRST_RESULT, MSOPS_CACHE_DIR=tmp_path) for _ in range(2)] == [COMPILED, LOADED]
    *others, last = tmp_path.rglob("*.kernel")
    for entry in others:
        entry.write_bytes(last.read_bytes())
    last.write_bytes(last.read_bytes()[:100])
    assert [run_program(FIRST_RESULT, MSOPS_CACHE_DIR=tmp_path) for _ in range(2)] == [COMPILED, LOADED]
    assert (
        run_program(FIRST_RESULT, MSOPS_CACHE_DIR=tmp_path, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES=",")
        == COMPILED
    )


def test_the_default_folder_is_in_the_users_cache(tmp_path):
    assert run_program(FIRST_RESULT, MSOPS_CACHE_DIR=None, XDG_CACHE_HOME=tmp_path) == COMPILED
    assert list((tmp_path / "msops").rglob("*.kernel"))


def test_it_works_without_a_folder(tmp_path):
    (tmp_path / "file").touch()
    assert run_program(FIRST_RESULT, MSOPS_CACHE_DIR=tmp_path / "file" / "cache") == COMPILED


@posix_only
@pytest.mark.parametrize("opened", ["entry", "folder"])
def test_code_that_others_could_have_written_is_not_read(opened, tmp_path, monkeypatch):
    monkeypatch.setenv("MSOPS_CACHE_DIR", str(tmp_path))
    cache.write("name", b"code")
    assert cache.read("name") == b"code"
    (entry,) = tmp_path.rglob("*.kernel")
    (entry if opened == "entry" else entry.parent).chmod(0o777)
    assert cache.read("name") is None


def test_trimming_drops_what_was_used_longest_ago(tmp_path):
    for age in range(5):
        (tmp_path / f"{age}.kernel").write_bytes(bytes(100))
        os.utime(tmp_path / f"{age}.kernel", (1000 - age, 1000 - age))
    cache.trim(tmp_path, 250)
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["0", "1"]


def call_all_five(shape, dim):
    x, bits = Tensor(np.zeros(shape, np.float32)), Tensor(np.zeros(shape, np.int32))
    ops.cosh(x)
    bits | bits, bits | len(shape), bits | Tensor(np.zeros(shape[-1:], np.int32))
    ops.gather_elements(x, dim, bits)
    ops.kthvalue(x, shape[dim], dim)
    ops.index_fill(x, dim, [0] * len(shape), shape[0] / 2)


def test_a_new_shape_or_scalar_compiles_nothing():
    program = """
        from msops.kernels.loader import loaded_count
        from tests.runtime.test_cache import call_all_five
        call_all_five((2, 3), 1)
        before = loaded_count()
        for shape in [(1,), (1, 1), (9,), (70, 3), (5, 700), (3, 4, 5, 6), (100_000, 2), (2_000_000,), (1100, 1100)]:
            for dim in range(len(shape)):
                call_all_five(shape, dim)
        print(before > 0, loaded_count() - before)
    """
    assert run_program(program) == "True 0\n"


def test_more_counts_to_repeat_by_compile_nothing():
    def repeat(n):
        return ops.repeat_interleave(Tensor(np.arange(n)), Tensor(np.full(n, 2, np.uint16)), 0).tolist()

    repeat(3)
    before = loader.loaded_count()
    assert repeat(500) == np.arange(500).repeat(2).tolist()
    assert loader.loaded_count() == before


def test_a_kernel_that_needs_numbas_own_symbols_is_refused():
    source = "from msops.kernels.jit.system import _python_api\ncall = _python_api('NRT_x')\ndef f(a):\n return call(a)"
    for _ in range(2):
        with pytest.raises(RuntimeError, match="NRT_x"):
            loader.address_of(loader.Kernel("basics", "f", None, source))


@pytest.mark.parametrize("before", ["pass", "gc.disable(); gc.freeze()"])
def test_importing_and_compiling_leave_the_interpreter_as_it_was(before, tmp_path):
    program = f"""import gc, sys, threading
kept = []; {before}
def state(): return gc.isenabled(), any(x is kept for x in gc.get_objects()), sys.getswitchinterval()
first = state()
from msops import Tensor
Tensor([1, 2]) | 4
[thread.join(60) for thread in threading.enumerate()[1:]]
print(state() == first, threading.active_count())"""
    assert run_python("-c", program, MSOPS_CACHE_DIR=tmp_path) == "True 1\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_collects_garbage_although_another_thread_was_planning():
    program = """
import gc, os, threading
from msops import collector
began, forked = threading.Event(), threading.Event()
threading.Thread(target=collector.paused()(lambda: (began.set(), forked.wait()))).start()
began.wait()
if os.fork() == 0:
    os._exit(gc.isenabled())
forked.set()
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run_python("-W", "ignore", "-c", program) == "1\n"


@pytest.mark.parametrize("failure", ["raise RuntimeError", "return 1"], ids=["refused", "dies at once"])
def test_it_compiles_without_a_second_thread(tmp_path, failure):
    refusing = f"import _thread\ndef start(*_): {failure}\n_thread.start_new_thread = start\n"
    assert run_program(refusing + FIRST_RESULT, MSOPS_CACHE_DIR=tmp_path) == COMPILED


def test_ctrl_c_waits_for_the_compiler(request):
    steps, before = [], signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    def compile_while_interrupted():
        with exclusive.compiling():
            signal.raise_signal(signal.SIGINT)
            steps.append("finished")

    with pytest.raises(KeyboardInterrupt):
        compile_while_interrupted()
    assert steps == ["finished"]
    assert gc.isenabled()


@posix_only
def test_a_full_disk_leaves_no_entry(tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)); sys.dont_write_bytecode = True\n"
    assert run_program(limit + FIRST_RESULT, MSOPS_CACHE_DIR=tmp_path) == COMPILED
    assert not list(tmp_path.rglob("*.kernel"))


def test_racing_and_killed_writers(tmp_path):
    dying = "os.replace = lambda *_: os._exit(0)\n"
    assert run_program(dying + FIRST_RESULT, MSOPS_CACHE_DIR=tmp_path) == ""
    with ThreadPoolExecutor(3) as executor:
        outputs = executor.map(lambda _: run_program(FIRST_RESULT, MSOPS_CACHE_DIR=tmp_path), range(3))
    assert set(outputs) <= {COMPILED, LOADED}
    assert run_program(FIRST_RESULT, MSOPS_CACHE_DIR=tmp_path) == LOADED


def test_another_version_of_msops_or_llvmlite_compiles_its_own(tmp_path):
    shutil.copytree(ROOT / "msops", tmp_path / "msops", ignore=shutil.ignore_patterns("__pycache__"))
    program = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); from msops import Tensor\n"

    def first_result(before=""):
        return run_python("-c", before + program + FIRST_RESULT, MSOPS_CACHE_DIR=tmp_path / "cache")

    assert [first_result(), first_result()] == [COMPILED, LOADED]
    assert first_result("import llvmlite; llvmlite.__version__ += '.1'\n") == COMPILED
    with (tmp_path / "msops/kernels/jit/lanes.py").open("a") as file:
        file.write("# changed\n")
    assert first_result() == COMPILED
