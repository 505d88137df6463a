"""The mode in which kernels check their loads and stores."""

import pytest

from ..processes import run_program

pytestmark = pytest.mark.level1

WITH_KERNEL = """
from msops.compiler.assembly import Assembly
from msops.compiler.loop import Loop
from msops.compiler.views import View
from msops.kernels.loader import Kernel
from msops.runtime.bounds import OutOfBoundsError

def is_refused(body, *places):
    '''Whether a kernel is stopped for each place, given the middle 40 of 120 elements. The others must stay 0.'''
    source = (
        "from msops.kernels.jit import basics, memory\\n"
        "from msops.kernels.jit.staging import staged\\n"
        "@staged\\n"
        f"def body(x, at) -> None:\\n    {body}\\n"
        "def kernel(rows, columns, x, at):\\n    body(x.data, at)\\n"
    )
    for at in places:
        assembly, memory = Assembly(), np.zeros(120, np.int32)
        with Loop(assembly, [1], 1, 1, {}) as loop:
            kernel = Kernel("basics", "kernel", (ms.int32,), source)
            loop.call(kernel, [View(1, 0, ms.int32, (0,))], [], [], constants=[at])
        try:
            assembly.finish([]).run_into([memory[40:80]], [])
            yield False
        except OutOfBoundsError as error:
            yield "is out of bounds" in str(error)
        assert not memory[:40].any() and not memory[80:].any()
"""


def test_each_kind_of_access_is_stopped_one_element_outside():
    program = """
for body, last in [
    ("x[at] = (at + 100).to(x.dtype)", 39),
    ("x[1] = x[at]", 39),
    ("memory.store(x + at, memory.load(x, 8) + 1)", 32),
    ("memory.store(x, memory.load(x + at, 8))", 32),
    ("memory.store(x + at, memory.load(x, 8) + 1, x[0].to(at.dtype) + 3)", 37),
    ("memory.store(x, memory.load(x + at, 8, x[0].to(at.dtype) + 3))", 37),
    ("memory.copy_elements(x + at, x + 10, x[0].to(at.dtype) + 5)", 35),
    ("memory.copy_elements(x + 10, x + at, x[0].to(at.dtype) + 5)", 35),
    ("y = memory.on_stack(x.dtype, 4); y[at] = x[0]; x[1] = y[x[2]]", 3),
    ("x[0] = memory.constant_table('table', x.dtype, [3, 1, 4])[at]", 2),
]:
    assert [*is_refused(body, 0, last, last + 1, -1, 1 << 40)] == [False, False, True, True, True], body
"""
    run_program(WITH_KERNEL + program, MSOPS_CHECK_BOUNDS=1)


def test_operators_pass_and_a_wrong_plan_does_not():
    run_program(
        """
        from msops.compiler.loop import Loop
        from msops.runtime.bounds import OutOfBoundsError

        ms.set_context(runtime_num_threads=3)
        x = np.arange(300_000, dtype=np.float32).reshape(600, 500)
        assert np.array_equal((Tensor(x).T * 2).asnumpy(), x.T * 2)
        assert ops.topk(Tensor(x[:17, :298], ms.int32), 298)[1].tolist() == [[*range(298)][::-1]] * 17
        right = Loop.__init__
        Loop.__init__ = lambda self, assembly, sizes, *rest: right(self, assembly, [n + 1 for n in sizes], *rest)
        try:
            Tensor(x[:7]) * 2
        except OutOfBoundsError:
            sys.exit(0)
        sys.exit(1)
        """,
        MSOPS_CHECK_BOUNDS=1,
    )


def test_kernels_with_checks_have_their_own_entries_in_the_cache(tmp_path):
    entries = []
    for setting in (None, "0", "1"):
        run_program("Tensor([1.0]).cosh().asnumpy()", MSOPS_CACHE_DIR=tmp_path, MSOPS_CHECK_BOUNDS=setting)
        entries.append(sum(path.is_file() for path in tmp_path.rglob("*")))
    assert entries[0] == entries[1] <= entries[2] / 2
