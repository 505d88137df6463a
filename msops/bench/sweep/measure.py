"""Measure one case through each interface, and the limit of those that fall behind."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from ..cases import Case, Traffic
from ..libraries import GRAPH_CELL, LIMITS, PYNATIVE_CELL, TORCH_MODULE
from ..process import Failed, Process
from ..results import is_near_limit
from ..suites import SMALL
from .cases import SweepCase, largest
from .worker import BACKWARD, PYNATIVE_BACKWARD

FLOOR = 0.8
_LEAST_STREAMED = 2**20  # the probe rounds its bytes up, which would raise the limit of fewer


class Disagrees(Exception):
    """Our result is not the peer's."""


class Timing(NamedTuple):
    family: str
    case: str
    is_small: bool
    interface: str
    ours: float  # seconds
    peer: str
    theirs: float
    limit: float | None = None

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    @property
    def is_backward(self) -> bool:
        return self.interface in (BACKWARD, PYNATIVE_BACKWARD)

    @property
    def is_at_limit(self) -> bool:
        return is_near_limit(self.ours, self.limit)


def _agree(ours: Any, theirs: Any) -> bool:
    if ours is None or theirs is None:
        return True
    scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
    return ours.shape == theirs.shape and bool(np.allclose(ours, theirs, 1e-2, 1e-2 * scale, equal_nan=True))


def _rivals(interface: str, peers: list[str], is_small: bool) -> list[tuple[str, str]]:
    """Libraries and their columns."""
    if interface in (BACKWARD, PYNATIVE_BACKWARD):
        return [("torch", BACKWARD)] if "torch" in peers else []
    if is_small and interface in (GRAPH_CELL, PYNATIVE_CELL) and "torch" in peers:
        return [("torch", TORCH_MODULE)]
    return [(peer, peer) for peer in peers]


def measure(processes: Mapping[str, Process], case: SweepCase, rounds: int, size: str | None = None) -> list[Timing]:
    """A small call is set against torch's, through a Module for a Cell. A large one is set against the faster peer.

    Gives nothing for a case that has no peer, or that is not of the `size` asked for.
    """
    family, entry, inputs = case
    peers = [peer for peer in ("torch", "numpy") if getattr(entry, peer) and peer in processes]
    if not peers:
        return []
    is_small = largest(inputs) < SMALL and processes[peers[0]].ask("result_size", entry, inputs) < SMALL
    if size not in (None, "small" if is_small else "large"):
        return []
    peers = peers[:1] if is_small else peers
    samples = {library: processes[library].ask("prepare", entry, inputs, is_small) for library in (*peers, "msops")}
    rivals = {interface: found for interface in samples["msops"] if (found := _rivals(interface, peers, is_small))}
    for interface, ((peer, column), *_) in rivals.items():
        if not _agree(samples["msops"][interface], samples[peer][column]):
            raise Disagrees(f"{interface} disagrees with {peer}")
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    for _ in range(rounds):
        for library in samples:
            seconds = processes[library].ask("time_round", 0.002 if is_small else 0.01, not is_small)
            for column in seconds:
                times[library, column].append(seconds[column])
    timings = []
    for interface in rivals:
        theirs, peer = min([(median(times[rival]), rival[0]) for rival in rivals[interface]])
        timings.append(Timing(family, case.name, is_small, interface, median(times["msops", interface]), peer, theirs))
    return timings


def _limit(probe: Process, traffic: Traffic, rounds: int) -> float | None:
    """The best round and not the median: a limit that noise has raised would excuse a slow kernel."""
    if sum(traffic) < _LEAST_STREAMED:
        return None
    probe.ask("prepare", Case("", "", "", (), 0, traffic), LIMITS)
    return min([seconds for _ in range(rounds) for seconds in probe.ask("time_round").values()], default=None)


def with_limits(timings: list[Timing], ours: Process, probe: Process, rounds: int) -> list[Timing]:
    """The timings of the case just measured, with the limit of each large one that is under the floor."""
    limits = {}
    for is_backward in {t.is_backward for t in timings if t.ratio < FLOOR and not t.is_small}:
        with suppress(Failed):  # an operator may refuse the values with which its reads are found
            limits[is_backward] = _limit(probe, ours.ask("traffic", is_backward), rounds)
    return [timing._replace(limit=limits.get(timing.is_backward)) for timing in timings]
