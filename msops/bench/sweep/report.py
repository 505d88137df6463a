"""The worst cases, and the means by family and by interface."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from statistics import geometric_mean

from ..report import LIMIT_LEGEND, table
from .measure import FLOOR, Timing


def _summary(timings: list[Timing], title: str, group_of: Callable[[Timing], str]) -> str:
    groups = defaultdict(list)
    for timing in timings:
        groups[f"{'small' if timing.is_small else 'large'}{group_of(timing)}"].append(timing)
    rows = [
        [
            name,
            str(len(members)),
            f"{geometric_mean([t.ratio for t in members]):.2f}x",
            f"{min([t.ratio for t in members]):.2f}x",
            str(sum([t.ratio < FLOOR for t in members])),
            str(sum([t.ratio < FLOOR and t.is_at_limit for t in members])),
        ]
        for name, members in sorted(groups.items())
    ]
    return table([title, "Timings", "Geometric mean", "Worst", f"Under {FLOOR}x", "Of those, at the limit"], rows)


def _worst_cases(timings: list[Timing], count: int) -> str:
    of_case = {(t.case, t.is_backward): t for t in sorted(timings, key=lambda t: -t.ratio)}
    rows = [
        [
            t.case.replace("|", "\\|"),
            t.interface,
            f"{t.ours * 1e6:,.1f}",
            f"{t.peer} {t.theirs * 1e6:,.1f}",
            "-" if t.limit is None else f"{'* ' * t.is_at_limit}{t.limit * 1e6:,.1f}",
            f"{t.ratio:.2f}x",
        ]
        for t in sorted(of_case.values(), key=lambda t: t.ratio)[:count]
    ]
    return table(["Case", "Worst interface", "msops, us", "Peer, us", "Limit, us", "Ratio"], rows)


def report(timings: list[Timing], worst: int) -> str:
    behind = {t.case for t in timings if t.ratio < FLOOR}
    at_limit = behind - {t.case for t in timings if t.ratio < FLOOR and not t.is_at_limit}
    parts = [
        LIMIT_LEGEND,
        _worst_cases(timings, worst),
        _summary(timings, "By family", lambda t: f", {t.family}"),
        _summary(timings, "By interface", lambda t: f", {t.interface}"),
        _summary(timings, "By size", lambda t: ""),
        f"{len({t.case for t in timings})} cases. Under {FLOOR}x through any interface: {len(behind)}."
        f" Of those, at the limit: {len(at_limit)}.",
    ]
    return "\n\n".join(parts)
