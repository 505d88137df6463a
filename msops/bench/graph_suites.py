"""The suites for graphs of several operators."""

from __future__ import annotations

from . import graph_cases
from .libraries import EMPTY_CACHE, FIRST_CALL, GRAPH_CELL, LATER_CALLS, NEW_SHAPE, PEERS, PYNATIVE_CELL
from .suites import Suite, large_cases

FUSED = Suite(
    "fused",
    graph_cases.FUSED,
    columns=(GRAPH_CELL,),
    rivals=lambda case, column: PEERS,
    targets={graph_cases.HEADLINE: 2.5, graph_cases.MORE: 2.5},
    floor=1.5,
    rounds=3,
    with_limit=True,
)

GROWTH = Suite(
    "growth",
    [
        case
        for cases in (large_cases, graph_cases.headline)
        for pair in zip(cases(1), cases(10), strict=True)
        for case in pair
    ],
    columns=(GRAPH_CELL,),
    peers=(),
    rounds=1,
    with_limit=True,
    with_memory=True,
)

SMALL_GRAPHS = Suite(
    "small-graphs",
    graph_cases.SMALL_GRAPHS,
    columns=(GRAPH_CELL, PYNATIVE_CELL),
    rivals=lambda case, column: ["torch"],
    targets={GRAPH_CELL: 2.5},
    own_rivals={PYNATIVE_CELL: 1},
)

COMPILE = Suite(
    "compile",
    graph_cases.FIRST_CALLS,
    columns=(EMPTY_CACHE,),
    rivals=lambda case, column: ["torch.compile"],
    targets={EMPTY_CACHE: 10},
    peers=("torch.compile",),
    rounds=1,
    method="first call",
)

NEW_SHAPES = Suite(
    "compile: new shapes",
    graph_cases.NEW_SHAPES,
    columns=(NEW_SHAPE, LATER_CALLS),
    ceilings={NEW_SHAPE: 20e-6},
    peers=(),
    rounds=1,
    method="new shapes",
)

CHAINS = Suite("compile: chains", graph_cases.CHAINS, (FIRST_CALL, LATER_CALLS), peers=(), rounds=1, method="chains")
