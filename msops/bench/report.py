"""Tables for the terminal. They are Markdown too, so that they can be pasted into the docs."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .libraries import LIMITS, PEERS, TORCH_MODULE
from .results import Row, by_group, is_near_limit, mean_ratio
from .suites import NEAR_LIMIT, Suite

LIMIT_LEGEND = (
    f"The limit is the time to stream the same bytes; * marks a case within {NEAR_LIMIT - 1:.0%} of it, which has met"
    " its target."
)
_UNITS = {
    "calls": ("Microseconds", 1e6),
    "startup": ("Milliseconds to the first result", 1e3),
    "first call": ("Milliseconds for the first call in a new process with empty caches, imports excluded", 1e3),
    "new shapes": ("Microseconds per operator for a whole call; medians over batch sizes not seen before", 1e6),
    "chains": (
        "Microseconds and peak bytes per operator, with an empty cache. Bytes are the rise in resident memory for the"
        "\nfirst call, and what Python and NumPy allocate for later ones",
        1e6,
    ),
}


def table(header: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    widths = [max(3, *map(len, cells)) for cells in zip(header, *body, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

    def line(cells: Sequence[str]) -> str:
        rest = (cell.rjust(width) for cell, width in zip(cells[1:], widths[1:], strict=True))
        return "| " + " | ".join([cells[0].ljust(widths[0]), *rest]) + " |"

    return "\n".join(map(line, [header, rule, *body]))


def _number(value: float) -> str:
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"


def format_ratio(ratio: float | None) -> str:
    return "-" if ratio is None else f"{_number(ratio)}x"


def _time(row: Row, column: str | None, per_second: float = 1e6) -> str:
    if column in row.problems:
        return row.problems[column].kind
    seconds = row.seconds(column)
    return "-" if seconds is None else _number(seconds * per_second)


def _peer_columns(rows: Sequence[Row]) -> list[str]:
    return [peer for peer in (*PEERS, TORCH_MODULE) if any(peer in row.rounds or peer in row.problems for row in rows)]


def _near_limit(row: Row, column: str) -> bool:
    return is_near_limit(row.seconds(column), row.limit)


def _verdict(rows: Sequence[Row], column: str, target: float, floor: float) -> str:
    """A case near its limit has met the target, so the mean is also tried without such cases."""
    if any(row.failed for row in rows):
        return "failed"
    others = [row for row in rows if not _near_limit(row, column)]
    if not others:
        return "at the limit"
    ratios = [ratio for row in others if (ratio := row.ratio(column))]
    if not ratios:
        return "-"
    if min(ratios) < floor:
        return f"a case under {floor:g}x"
    return "met" if max(mean_ratio(rows, column) or 0, mean_ratio(others, column) or 0) >= target else "missed"


def _against_fastest(suite: Suite, rows: Sequence[Row]) -> list[str]:
    (ours,) = suite.columns
    peers = _peer_columns(rows)
    cases = [
        [
            row.case.name,
            *(_time(row, column) for column in (*peers, ours)),
            ("* " if _near_limit(row, ours) else "") + (_number(row.limit * 1e6) if row.limit else "-"),
            format_ratio(row.ratio(ours)),
        ]
        for row in rows
    ]
    means = []
    for group, members in by_group(rows).items():
        target = suite.targets[group]
        verdict = _verdict(members, ours, target, suite.floor)
        means.append([group, format_ratio(mean_ratio(members, ours)), f"{target:g}x", verdict])
    return [
        f"Microseconds. The ratio is the fastest peer's time over ours.\n{LIMIT_LEGEND}",
        table(["Case", *peers, "msops", "Limit", "Ratio"], cases),
        table(["Group" if rows[0].case.is_graph else "Operator", "Geometric mean", "Target", "Verdict"], means),
    ]


def _against_named_peers(suite: Suite, rows: Sequence[Row]) -> list[str]:
    unit, per_second = _UNITS[suite.method]
    timed = [*_peer_columns(rows), *suite.columns]
    targets = {(column, suite.rivals(rows[0].case, column)[0]): target for column, target in suite.targets.items()}
    targets |= {(suite.columns[0], rival): target for rival, target in suite.own_rivals.items()}
    body = [
        [
            row.case.name,
            *(_time(row, column, per_second) for column in timed),
            *(format_ratio(row.ratio(*pair)) for pair in targets),
        ]
        for row in rows
    ]
    blank = [""] * len(timed)
    body.append(["Geometric mean", *blank, *(format_ratio(mean_ratio(rows, *pair)) for pair in targets)])
    body.append(["Target", *blank, *(f"{target:g}x" for target in targets.values())])
    return [f"{unit}.", table(["Case", *timed, *(f"{column} vs {rival}" for column, rival in targets)], body)]


def _per_operator(suite: Suite, rows: Sequence[Row]) -> list[str]:
    unit, per_second = _UNITS[suite.method]
    weighed = [column for column in suite.columns if any(column in row.peak_bytes for row in rows)]
    body = [
        [
            row.case.name,
            *(_time(row, column, per_second) for column in suite.columns),
            *(f"{row.peak_bytes[column]:,.0f}" if column in row.peak_bytes else "-" for column in weighed),
        ]
        for row in rows
    ]
    if suite.ceilings:
        ceilings = [suite.ceilings.get(column) for column in suite.columns]
        body.append(["Target", *(f"under {c * per_second:g}" if c else "" for c in ceilings), *[""] * len(weighed)])
    return [f"{unit}.", table(["Case", *suite.columns, *(f"{column}, bytes" for column in weighed)], body)]


def _per_element(suite: Suite, rows: Sequence[Row]) -> list[str]:
    (ours,) = suite.columns
    body = []
    for row in rows:
        seconds, limit, peak = row.seconds(ours), row.limit, row.peak_bytes.get(ours)
        amounts = [seconds and seconds * 1e12, limit and limit * 1e12, peak]
        cells = [_number(amount / row.case.size) if amount else "-" for amount in amounts]
        body.append([row.case.name, f"{row.case.size:,}", *cells])
    return [
        "Picoseconds and peak bytes for each element. The limit is the time to stream the same bytes, so it shows what"
        "\nleaving the cache costs. The bytes are all that a call allocates, its results included.",
        table(["Case", "Elements", "Time", "Limit", "Bytes"], body),
    ]


def _worst_first(suite: Suite, rows: Sequence[Row]) -> list[str]:
    def worst_ratio(row: Row) -> float:
        return 0 if row.failed else min(row.ratio(column) or math.inf for column in suite.columns)

    def ratio_or_time(row: Row, column: str) -> str:
        if ratio := row.ratio(column):
            return format_ratio(ratio)
        return _time(row, column) + (" us" if row.seconds(column) else "")

    first = suite.columns[0]
    cases = [
        [row.case.name, row.rival(first) or "-", _time(row, row.rival(first)), _time(row, first)]
        + [ratio_or_time(row, column) for column in suite.columns]
        for row in sorted(rows, key=worst_ratio)
    ]
    means = [
        [group, *(format_ratio(mean_ratio(members, column)) for column in suite.columns)]
        for group, members in {**by_group(rows), "All": rows}.items()
    ]
    return [
        "The peer's time over ours, worst first; our time where no peer ran. The peer is the fastest one, or for small"
        "\nwork torch eager (through a Module for the Cell columns).",
        table(["Case", "Peer", "Peer us", f"{first} us", *suite.columns], cases),
        table(["Geometric mean", *suite.columns], means),
    ]


def _problems(suite: Suite, rows: Sequence[Row]) -> list[str]:
    lines = []
    for row in rows:
        sharing: dict[tuple[str, str], list[str]] = {}
        for column, problem in row.problems.items():
            name = f"msops {column}" if column in suite.columns else f"limit ({column})" if column in LIMITS else column
            sharing.setdefault(problem, []).append(name)
        lines += [f"- {row.case.name}: {', '.join(names)}: {kind}: {why}" for (kind, why), names in sharing.items()]
    return ["\n".join(lines)] if lines else []


def render(suite: Suite, rows: Sequence[Row]) -> str:
    if suite.with_memory:
        layout = _per_element
    elif not suite.targets and suite.method != "calls":
        layout = _per_operator
    elif not suite.targets:
        layout = _worst_first
    elif suite.columns[0] in suite.targets:
        layout = _against_named_peers
    else:
        layout = _against_fastest
    return "\n\n".join([f"## {suite.name}", *layout(suite, rows), *_problems(suite, rows)])
