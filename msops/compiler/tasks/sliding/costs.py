"""The choice of a convolution's algorithm and tiles, by a model of the cycles that they take.

Weights are packed or transformed for each tile, since NumPy can write to them between calls. So large tiles save work,
while small ones stay in the cache and share out evenly.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

from msops.compiler.tasks.sliding.base import Block, evened, pieces
from msops.compiler.tasks.sliding.geometry import Reach
from msops.dtype import Type
from msops.kernels.products import tile_vectors
from msops.kernels.sliding import FEW_DEPTH, FEW_SQUARES, SIDE, tile_heights
from msops.kernels.target import register_width, target

POINTS = (SIDE + 2) ** 2
NANOSECONDS_PER_CYCLE = 0.25

_DEPTH = 576  # products in a sum before it is added to the result
_WINOGRAD_DEPTH = 64
_NOMINAL_THREADS = 2
_PIXELS = [int(48 * 1.42**power) for power in range(15)]  # in the tiles to try
_LEAST_TILE = 60_000  # cycles
_STAGE = 200  # cycles to start a kernel
# Cycles for one vector
_COPY, _PACK = 2.5, 6.0
_CROSSING = 8.0  # from one core's cache to another's
_INPUT_SQUARE, _WEIGHT_SQUARE, _FUSED_SQUARE, _RESULT_SQUARE = 110.0, 130.0, 160.0, 90.0


class Problem(NamedTuple):
    dtype: Type
    whole: Block  # the result
    groups: int
    inputs: int  # channels in a group
    down: Reach
    across: Reach
    transposed: bool

    @property
    def outputs(self) -> int:
        return self.whole.channels // self.groups

    @property
    def taps(self) -> int:
        return sum(map(len, self.down.phases)) * sum(map(len, self.across.phases))

    @property
    def periods(self) -> tuple[int, int]:
        return len(self.down.phases), len(self.across.phases)

    @property
    def gaps(self) -> tuple[int, int]:
        """The dilation of a 3x3 window."""
        return (self.down.high - self.down.low) // 2, (self.across.high - self.across.low) // 2

    def squares(self, block: Block) -> list[int]:
        """How many of Winograd's squares a tile has, down and across."""
        sizes = zip((block.rows, block.columns), self.gaps, strict=True)
        return [size // (SIDE * gap) * gap + min(size % (SIDE * gap), gap) for size, gap in sizes]


class Method(NamedTuple):
    """All that decides how a result is rounded, so it follows from the shapes alone."""

    is_winograd: bool
    depth: int  # channels at a time
    #: Whether the transformed weights are used as they are made, which takes all pixels in each tile
    is_fused: bool = False

    def units(self, problem: Problem) -> tuple[int, int]:
        """Tiles start at multiples of so many rows and columns."""
        return (SIDE * problem.gaps[0], SIDE * problem.gaps[1]) if self.is_winograd else problem.periods

    def channel_blocks(self, problem: Problem) -> list[tuple[int, int]]:
        """The first channel of each, and how many it has."""
        return [(first, min(self.depth, problem.inputs - first)) for first in range(0, problem.inputs, self.depth)]

    def packs_once(self, problem: Problem, block: Block) -> bool:
        return not self.is_fused and self.depth == problem.inputs and block.channels == problem.whole.channels


@functools.lru_cache(maxsize=1024)
def panel_width(columns: int, dtype: Type) -> int:
    return register_width(dtype) * evened(pieces(columns, register_width(dtype)), tile_vectors())


def _methods(problem: Problem) -> list[Method]:
    inputs, taps, width = problem.inputs, max(problem.taps, 1), register_width(problem.dtype)
    methods = [Method(False, inputs if 2 * inputs * taps <= 3 * _DEPTH else evened(inputs, _DEPTH // taps, width))]
    if min(inputs, problem.outputs) >= 16 and _is_three_wide(problem.down) and _is_three_wide(problem.across):
        depth = evened(inputs, _WINOGRAD_DEPTH, width) if inputs > 3 * _WINOGRAD_DEPTH // 2 else inputs
        while 0 < inputs % depth < width:  # the transform needs a whole vector of channels
            depth += width
        methods.append(Method(True, min(depth, inputs)))
    return methods


@functools.lru_cache(maxsize=256)
def choose_method(problem: Problem) -> tuple[Method, float]:
    """With the cycles that it takes in all."""
    methods, whole = _methods(problem), problem.whole
    is_few = methods[-1].is_winograd and whole.images * math.prod(problem.squares(whole)) <= FEW_SQUARES
    if is_few and tile_vectors() == 4 and not 0 < problem.inputs % FEW_DEPTH < register_width(problem.dtype):
        methods.append(Method(True, FEW_DEPTH, is_fused=True))
    cycles, method = min([(choose_block(problem, each, _NOMINAL_THREADS)[0], each) for each in methods])
    return method, cycles * _NOMINAL_THREADS


def choose_correlation(problem: Problem) -> tuple[Method, float, float]:
    """For the gradient of the weights: with its cycles in all, and the fewest that are worth a tile of their own."""
    dtype, whole, inputs, outputs = problem.dtype, problem.whole, problem.inputs, problem.outputs
    width = panel_width(outputs, dtype)
    vectors, read = pieces(outputs, register_width(dtype)), pieces(inputs, register_width(dtype))
    options = []
    for method in _methods(problem):
        if not method.is_winograd:
            each, units = _product(inputs * problem.taps, whole.pixels, outputs, dtype), whole.pixels
            each, last = each + units * vectors * _COPY, problem.taps * _PACK
        elif 0 < outputs % width < register_width(dtype):
            continue
        else:
            units = whole.images * math.prod(problem.squares(whole))
            transforms = read * pieces(outputs, width) + vectors * pieces(inputs, method.depth)
            each = POINTS * _product(inputs, units, outputs, dtype) + units * transforms * _INPUT_SQUARE
            last = _WEIGHT_SQUARE
        least = max(_LEAST_TILE, 8 * last * method.depth * width / register_width(dtype))
        options.append((method, problem.groups * (each + inputs * vectors * last), least))
    return min(options, key=lambda option: option[1])


def _is_three_wide(reach: Reach) -> bool:
    return (reach.taps, reach.step, *map(len, reach.phases)) == (3, 1, 3)


@functools.lru_cache(maxsize=512)
def choose_block(problem: Problem, method: Method, threads: int) -> tuple[float, Block]:
    return min([(_cycles(problem, method, block, threads), block) for block in _blocks(problem, method, threads)])


def _blocks(problem: Problem, method: Method, threads: int) -> Iterator[Block]:
    whole, units, panel = problem.whole, method.units(problem), tile_vectors() * register_width(problem.dtype)
    if problem.groups == 1:
        widths = {whole.channels, *[evened(whole.channels, panel << shift, panel) for shift in range(3)]}
    else:
        counts = [count for count in range(1, problem.groups + 1) if problem.groups % count == 0]
        widths = {
            max([c for c in counts if c == 1 or c * problem.outputs <= most]) * problem.outputs
            for most in (panel, 4 * panel)
        }
    if method.is_fused:  # narrow, so that the weights that it fetches stay in the cache
        yield whole._replace(channels=min(widths))
        return
    pixels = whole.pixels
    counts = [pixels, *[pieces(pixels, threads * count) for count in (1, 2, 4)], *[n for n in _PIXELS if n < pixels]]
    for part in {whole.part(count, units) for count in counts if count <= 1 << 14}:
        yield from [part._replace(channels=width) for width in widths]


@functools.lru_cache(maxsize=1024)
def _product(rows: int, depth: int, columns: int, dtype: Type) -> float:
    """At two multiply-adds a cycle. A narrow tile waits for its loads."""
    vectors, panel = pieces(columns, register_width(dtype)), panel_width(columns, dtype) // register_width(dtype)
    heights = tile_heights(panel)
    rows = max(rows + -rows % math.gcd(*heights), heights[-1])
    return rows * vectors * (depth * (0.65 if panel == 1 else 0.52) + 3)


def _cycles(problem: Problem, method: Method, block: Block, threads: int) -> float:
    dtype, inputs, depth = problem.dtype, problem.inputs, method.depth
    groups, columns = max(block.channels // problem.outputs, 1), min(block.channels, problem.outputs)
    passes = pieces(inputs, depth)
    vectors, read = pieces(columns, register_width(dtype)), pieces(inputs, register_width(dtype))
    if method.is_winograd:
        squares = block.images * math.prod(problem.squares(block))
        work = 0.0 if method.is_fused else passes * POINTS * (_product(squares, depth, columns, dtype) + 40)
        work += squares * (read * _INPUT_SQUARE + vectors * _RESULT_SQUARE)
        packing, stages = inputs * vectors * (_FUSED_SQUARE if method.is_fused else _WEIGHT_SQUARE), 2 + 3 * passes
        held = POINTS * (squares * (columns + depth) + depth * columns * (not method.is_fused))
    else:
        phases = math.prod(problem.periods)
        band = block.images * problem.down.span(block.rows) * problem.across.span(block.columns)
        work = passes * phases * _product(pieces(block.pixels, phases), depth * problem.taps // phases, columns, dtype)
        work += band * read * _COPY
        packing, stages = inputs * problem.taps * vectors * _PACK, phases + (2 + phases) * passes
        held = depth * (band + problem.taps * columns)
    held = groups * (held + block.pixels * columns) * dtype.itemsize
    spilled = max(0.0, 1 - _cache_bytes() / held)
    work = groups * (work + stages * _STAGE) * (1 + 0.1 * spilled) + spilled * passes * held / 100
    rounds = pieces(math.prod(map(pieces, problem.whole, block)), threads)
    waiting = 0.1 * work if threads > 1 else 0  # for a thread that starts late
    if math.prod(map(pieces, problem.whole[:3], block)) < threads:  # the layers around it share out the pixels
        waiting += rounds * block.pixels * groups * vectors * _CROSSING * (1 - 1 / threads)
    crowding = max(0.0, held / _cache_bytes() - 2) * rounds * work  # memory is worth more than the last few percent
    return rounds * work + waiting + crowding + groups * packing * (1 if method.packs_once(problem, block) else rounds)


def _cache_bytes() -> int:
    """What a tile may fill of a core's second-level cache, which is larger on the CPUs that have AVX-512."""
    return (896 if target().avx512 else 384) << 10
