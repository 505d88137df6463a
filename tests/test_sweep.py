"""The sweep draws widely, and its limit excuses only bytes that a call must move. Nothing here asserts on a time."""

import json
from itertools import islice

import numpy as np
import pytest

from msops.bench.inputs import Input, aligned_zeros
from msops.bench.suites import SMALL
from msops.bench.sweep.__main__ import main
from msops.bench.sweep.cases import all_cases, largest
from msops.bench.sweep.draws import draws
from msops.bench.sweep.entry import Entry
from msops.bench.sweep.measure import Timing
from msops.bench.sweep.report import report
from msops.bench.sweep.traffic import least_traffic
from msops.bench.sweep.worker import _flips

pytestmark = pytest.mark.level1


def test_draws_cover_sizes_dtypes_and_layouts():
    cases = [*all_cases()]
    drawn = [variations[0] for variations in islice(draws(cases, 1), 300)]
    assert drawn[0] == next(draws(cases, 1))[0] != next(draws(cases, 2))[0]
    sizes = [largest(case.inputs) for case in drawn]
    assert {len(str(size)) for size in sizes} >= {1, 2, 3, 4, 5, 6, 7}
    assert 60 < sum([size < SMALL for size in sizes]) < 150
    assert len({x.dtype for case in drawn for x in case.inputs.values()}) == 12
    assert len({x.layout for case in drawn for x in case.inputs.values()}) == 6


@pytest.mark.parametrize(
    ("call", "read", "written"),
    [
        (lambda x: [x + 1], 1, 1),
        (lambda x: [np.broadcast_to(x.sum(0), x.shape)], 1, 1 / 512),
        (lambda x: [x[3] + 1], 0, 1 / 512),
        (lambda x: [np.zeros_like(x)] * 2, 0, 1),
        (lambda x: [x.T], 0, 0),
        (lambda x: [np.add(x, 1, out=x).copy()], 0, 0),
    ],
    ids=["all", "broadcast result", "one row", "only the shape", "view", "in place"],
)
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_traffic_counts_what_a_call_depends_on(call, read, written, dtype, rng):
    x = aligned_zeros((512, 256), dtype)
    x[...] = rng.integers(0, 100, x.shape)
    assert least_traffic(lambda: call(x), [x]) == (read * x.nbytes, written * x.nbytes)


def test_torch_flips_only_the_reversed_inputs_that_it_reads():
    inputs = {name: Input((3, 4), layout="reversed", layout_axis=1) for name in ("x", "i", "u")} | {"y": Input((3,))}
    assert _flips(Entry((), "torch.zeros_like(x).index_add_(len(x), i, y) * x.shape[0]", "", ()), inputs) == {1: 1}
    assert _flips(Entry((), "layer(x, u)", "", (), layers=("", "SGD([x], u.dtype)")), inputs) == {2: 1}


def test_a_case_at_its_limit_still_counts_as_under_the_floor():
    slow = Timing("family", "slow", False, "function", ours=2.0, peer="torch", theirs=1.0, limit=1.0)
    timings = [slow, slow._replace(case="bound", limit=1.9), slow._replace(case="quick", theirs=4.0)]
    assert report(timings, 5).endswith("3 cases. Under 0.8x through any interface: 2. Of those, at the limit: 1.")


def test_refused_draws_are_drawn_again(tmp_path):
    path = tmp_path / "timings.json"
    assert main(["--only", "^ops.invert", "--size", "small", "--random", "3", "--rounds", "1", f"--json={path}"]) == 0
    timings = json.loads(path.read_text())
    assert len({timing["case"] for timing in timings}) == 3
    assert len({timing["interface"] for timing in timings}) == 5
