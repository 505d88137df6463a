"""The README's chart: one bar per case, growing from 1x on a logarithmic axis."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from .report import format_ratio
from .results import Row, by_group, mean_ratio

_FASTER, _SLOWER, _INK, _FAINT = "#2f6fb5", "#c8553d", "#24292f", "#6e7781"
_TICKS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)


def draw(rows: Sequence[Row], machine: str, path: Path) -> None:
    """Chart `rows`, which all have a ratio; there must be one at least."""
    groups = by_group(rows)
    figure = Figure(figsize=(9, 1.3 + 0.24 * (len(rows) + 1.4 * len(groups))), layout="constrained")
    axes = figure.subplots()
    ratios, labels, y = [1.0], [], 0.0
    for group, members in groups.items():
        (column,) = members[0].suite.columns
        labels.append((y, f"{group}: {format_ratio(mean_ratio(members, column))}", "bold"))
        for row in members:
            y += 1
            ratio = row.ratio(column) or 1.0
            ratios.append(ratio)
            labels.append((y, row.case.name.removeprefix(f"{group} "), "normal"))
            axes.barh(y, ratio - 1, left=1, height=0.68, color=_FASTER if ratio >= 1 else _SLOWER, zorder=2)
            text = f"{format_ratio(ratio)} {row.rival(column)}"
            axes.annotate(text, (max(ratio, 1), y), (4, 0), textcoords="offset points", va="center", size=8, c=_INK)
        y += 1.4

    axes.set_xscale("log")
    axes.set_xticks(_TICKS, [f"{tick:g}x" for tick in _TICKS])
    axes.set_xlim(min(ratios) / 1.15, max(ratios) * 1.3 * (max(ratios) / min(ratios)) ** 0.2)
    axes.set_yticks([position for position, _, _ in labels], [text for _, text, _ in labels])
    for label, (_, _, weight) in zip(axes.get_yticklabels(), labels, strict=True):
        label.set_fontweight(weight)
    axes.set_ylim(y - 0.7, -0.7)
    axes.minorticks_off()
    axes.tick_params(length=0, labelsize=9, labelcolor=_INK)
    axes.grid(axis="x", color="#e4e7eb")
    axes.axvline(1, color=_INK, linewidth=1, zorder=3)
    for spine in axes.spines.values():
        spine.set_visible(False)
    axes.set_xlabel(f"Peer's time over msops's; geometric means in bold\n{machine}", size=8, color=_FAINT)
    figure.suptitle("msops against the fastest peer for each case", weight="bold", color=_INK)
    # No date and fixed ids, so that the same figures give the same file. White, so that it reads on a dark page.
    with matplotlib.rc_context({"svg.hashsalt": "msops"}):
        figure.savefig(path, dpi=150, facecolor="white", metadata={"Date": None})
