"""Moving square blocks between the channels and the pixels of images."""

from __future__ import annotations

from operator import mod
from typing import TYPE_CHECKING

from msops.errors import complaint
from msops.graph.types import Shape, TensorType
from msops.ops.applying import apply
from msops.ops.arguments import as_tensor, at_least
from msops.ops.shape_ops.base import Factors, Regrouping
from msops.ops.tape import Call

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class BlockMove(Regrouping):
    """For NCHW images. The attribute is the side of a block."""

    def __init__(self, block_size: int) -> None:
        self.block_size = at_least(self.name, "block_size", block_size, 2)

    @classmethod
    def axes(cls, x: TensorType) -> list[tuple[int, int]]:
        if len(x.shape) != 4:
            raise ValueError(complaint(cls.name, "x", "of four axes", f"shape {x.shape}"))
        return [*zip(x.shape, x.strides, strict=True)]

    @classmethod
    def blocks(cls, length: int, block: int) -> int:
        if length % block:
            raise ValueError(complaint(cls.name, "x", f"made of whole blocks of {block}", f"an axis of {length}"))
        return length // block


class DepthToSpace(BlockMove):
    """Turn each `block_size ** 2` channels into a square of pixels. The place in the square is the slower index."""

    def __call__(self, x: Tensor) -> Tensor:
        return apply(DepthToSpace, self.block_size, x)

    @classmethod
    def factors(cls, side: int, x: TensorType) -> Factors:
        batch, channels, rows, columns = cls.axes(x)
        depth, stride = cls.blocks(channels[0], side**2), channels[1]
        return [[batch], [(depth, stride)], [rows, (side, side * depth * stride)], [columns, (side, depth * stride)]]

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor]:
        return (apply(SpaceToDepth, call.attrs, grad),)


class SpaceToDepth(BlockMove):
    """The inverse of `DepthToSpace`."""

    def __call__(self, x: Tensor) -> Tensor:
        return apply(SpaceToDepth, self.block_size, x)

    @classmethod
    def factors(cls, side: int, x: TensorType) -> Factors:
        batch, channels, (height, down), (width, across) = cls.axes(x)
        rows, columns = (cls.blocks(height, side), side * down), (cls.blocks(width, side), side * across)
        return [[batch], [(side, down), (side, across), channels], [rows], [columns]]

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor]:
        return (apply(DepthToSpace, call.attrs, grad),)


def _image_axes(op: str, x: TensorType, block: Shape) -> tuple[Factors, list[tuple[int, int]]]:
    """The leading axes; and how many blocks there are along each of the last three, with the stride of its elements."""
    if len(x.shape) < 3 or any(map(mod, x.shape[-3:], block)):
        raise ValueError(complaint(op, "input", f"of a shape that ends in multiples of {block}", x.shape))
    axes = [*zip(x.shape, x.strides, strict=True)]
    return [[axis] for axis in axes[:-3]], [(n // each, step) for (n, step), each in zip(axes[-3:], block, strict=True)]


class PixelShuffle(Regrouping):
    """See `pixel_shuffle`."""

    @classmethod
    def factors(cls, side: int, x: TensorType) -> Factors:
        batch, ((depth, stride), rows, columns) = _image_axes("pixel_shuffle", x, (side**2, 1, 1))
        return [*batch, [(depth, side**2 * stride)], [rows, (side, side * stride)], [columns, (side, stride)]]

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor]:
        return (apply(PixelUnshuffle, call.attrs, grad),)


def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    """Turn each `upscale_factor ** 2` neighbouring channels into a square of pixels. The last axes are C, H and W.

    >>> ops.pixel_shuffle(ops.arange(4).reshape(4, 1, 1), 2).tolist()
    [[[0, 1], [2, 3]]]
    """
    side = at_least("pixel_shuffle", "upscale_factor", upscale_factor, 1)
    return apply(PixelShuffle, side, as_tensor("pixel_shuffle", "input", input))


class PixelUnshuffle(Regrouping):
    """See `pixel_unshuffle`."""

    @classmethod
    def factors(cls, side: int, x: TensorType) -> Factors:
        batch, (channels, (height, down), (width, across)) = _image_axes("pixel_unshuffle", x, (1, side, side))
        return [*batch, [channels, (side, down), (side, across)], [(height, side * down)], [(width, side * across)]]

    @staticmethod
    def backward(call: Call, grad: Tensor) -> tuple[Tensor]:
        return (apply(PixelShuffle, call.attrs, grad),)


def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    """The inverse of `pixel_shuffle`.

    >>> ops.pixel_unshuffle(ops.zeros((1, 2, 4)), 2).shape
    (4, 1, 2)
    """
    side = at_least("pixel_unshuffle", "downscale_factor", downscale_factor, 1)
    return apply(PixelUnshuffle, side, as_tensor("pixel_unshuffle", "input", input))
