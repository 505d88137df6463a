"""What was measured, and the ratios that follow from it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import geometric_mean, median
from typing import Any

from .cases import Case
from .libraries import LIMITS
from .suites import NEAR_LIMIT, Suite
from .worker import Problem


def is_near_limit(seconds: float | None, limit: float | None) -> bool:
    return bool(seconds and limit and seconds <= NEAR_LIMIT * limit)


@dataclass
class Row:
    """One case's outcome: for each column, its time in every round or a problem."""

    suite: Suite
    case: Case
    rounds: dict[str, list[float]] = field(default_factory=dict)
    problems: dict[str, Problem] = field(default_factory=dict)
    peak_bytes: dict[str, float] = field(default_factory=dict)  # per operator where the times are

    def add(self, column: str, seconds: float) -> None:
        self.rounds.setdefault(column, []).append(seconds)

    def seconds(self, column: str | None) -> float | None:
        if column is None or column in self.problems or column not in self.rounds:
            return None
        return median(self.rounds[column])

    def rival(self, column: str) -> str | None:
        timed = [(seconds, peer) for peer in self.suite.rivals(self.case, column) if (seconds := self.seconds(peer))]
        return min(timed)[1] if timed else None

    def ratio(self, column: str, rival: str | None = None) -> float | None:
        """The rival's time over ours; by default the fastest rival's."""
        ours, theirs = self.seconds(column), self.seconds(rival or self.rival(column))
        return theirs / ours if ours and theirs else None

    @property
    def limit(self) -> float | None:
        """The best round and not the median: a limit that noise has raised would excuse a slow kernel."""
        return min((seconds for column in LIMITS for seconds in self.rounds.get(column, ())), default=None)

    @property
    def failed(self) -> bool:
        """Whether msops raised, crashed or gave a wrong result."""
        return any(column in self.problems for column in self.suite.columns)

    def to_json(self) -> dict[str, Any]:
        return {
            "case": self.case.name,
            "group": self.case.group,
            "size": self.case.size,
            "seconds": {column: self.seconds(column) for column in self.rounds},
            "rounds": self.rounds,
            "limit": self.limit,
            "rivals": {column: self.rival(column) for column in self.suite.columns},
            "ratios": {column: self.ratio(column) for column in self.suite.columns},
            "own_ratios": {rival: self.ratio(self.suite.columns[0], rival) for rival in self.suite.own_rivals},
            "peak_bytes": self.peak_bytes,
            "problems": {column: problem._asdict() for column, problem in self.problems.items()},
        }


def by_group(rows: Iterable[Row]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row.case.group, []).append(row)
    return groups


def mean_ratio(rows: Iterable[Row], column: str, rival: str | None = None) -> float | None:
    ratios = [ratio for row in rows if (ratio := row.ratio(column, rival))]
    return geometric_mean(ratios) if ratios else None
