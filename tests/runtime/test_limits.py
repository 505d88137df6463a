"""Long lives, impossible sizes, and more than 2^31 elements."""

import os
import sys

import pytest

from ..processes import run_program

pytestmark = [pytest.mark.level1, pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")]

RESIDENT = """
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20
"""


def test_memory_stays_flat_over_ever_changing_shapes():
    program = """
        data, sizes = np.ones((500, 500), np.float32), []
        net = ms.jit(lambda x: (x * 2.0).T)
        for call in range(100_000):
            x = Tensor.from_numpy(data[: call % 500 + 1, : call // 500 + 1])
            net(x) if call % 10 == 0 else x.cosh()
            if call % 1000 == 999:
                sizes.append(resident())
        print(max(sizes[50:]) - max(sizes[:50]))
    """
    assert int(run_program(RESIDENT + program)) < 8  # megabytes


def test_under_a_memory_cap():
    program = """
        import resource
        one = Tensor(np.ones(1, np.float32))
        one.broadcast_to((1 << 20,)).cosh()

        def leave_700_megabytes():
            used = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
            resource.setrlimit(resource.RLIMIT_AS, (used + (700 << 20), resource.getrlimit(resource.RLIMIT_AS)[1]))

        leave_700_megabytes()
        for size in (1 << 28, 1 << 40, 1 << 60):
            x = one.broadcast_to((size,))
            for function in (ops.cosh, ms.jit(ops.cosh), lambda x: ops.zeros(x.shape), lambda x: ops.sort(x)):
                try:
                    function(x)
                    print("no error")
                except (MemoryError, ValueError):
                    pass
        ms.empty_cache()
        leave_700_megabytes()  # again, since those calls may have loaded Numba
        # Each of these fits only if the pool lets go of the one before.
        print([one.broadcast_to((megabytes << 18,)).cosh().size >> 18 for megabytes in (400, 460, 520)])
        before = resident()
        ms.empty_cache()
        print(before - resident() > 500)
    """
    assert run_program(RESIDENT + program) == "[400, 460, 520]\nTrue\n"


@pytest.mark.skipif(
    sys.platform == "linux" and os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 14 << 30, reason="needs 7 GB"
)
def test_the_founding_operators_past_two_billion_elements():
    program = """
        n = 2**31 + 70
        array = np.zeros(n, np.int8)
        array[-3:] = 5, -7, 2
        x = Tensor.from_numpy(array)
        print((x | 8)[-4:].tolist(), ops.gather_elements(x, 0, Tensor([n - 3, -2])).tolist())
        print(ops.index_fill(x, 0, [n - 2], 9)[-4:].tolist(), [int(y) for k in (1, n) for y in x.kthvalue(k)])
        last = Tensor(np.array([-1], np.int32)).broadcast_to((n,))
        print(ops.gather_elements(x, 0, last)[-2:].tolist())
        array = np.zeros(n, np.float16)
        array[-1] = 1
        print(Tensor.from_numpy(array).cosh()[-2:].tolist())
    """
    expected = "[8, 13, -7, 10] [5, -7]\n[0, 5, 9, 2] [-7, 2147483716, 5, 2147483715]\n[2, 2]\n[1.0, 1.54296875]\n"
    assert run_program(program) == expected
