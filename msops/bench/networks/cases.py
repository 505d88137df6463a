"""The networks to time, and their inputs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..inputs import Array

ENCODER, RESNET, SIX, PERCEPTRON, DIGITS = (
    "MiniLM encoder",
    "ResNet-18",
    "Six 3x3 convolutions",
    "Perceptron",
    "Digits CNN",
)
PERCEPTRON_WIDTHS = 784, 256, 128, 10
LEARNING_RATE = 1e-3


class Case(NamedTuple):
    network: str
    batch: int
    lengths: tuple[int, ...] = ()  # of the encoder's sequences, one call for each

    @property
    def is_training(self) -> bool:
        return self.network in (PERCEPTRON, DIGITS)

    @property
    def name(self) -> str:
        tokens = (
            f", {' to '.join(map(str, sorted({min(self.lengths), max(self.lengths)})))} tokens" if self.lengths else ""
        )
        return f"{self.network}{', Adam step' * self.is_training}, batch {self.batch}{tokens}"

    def inputs(self) -> list[tuple[Array, ...]]:
        rng, batch = np.random.default_rng(0), self.batch
        if self.network == ENCODER:
            return [(rng.integers(30_000, size=(batch, n)), np.ones((batch, n), np.float32)) for n in self.lengths]
        shape = {RESNET: (3, 224, 224), SIX: (64, 56, 56), PERCEPTRON: PERCEPTRON_WIDTHS[:1], DIGITS: (1, 8, 8)}
        x = rng.standard_normal((batch, *shape[self.network]), np.float32)
        return [(x, rng.integers(10, size=batch)) if self.is_training else (x,)]


_CHANGING = (77, 16, 128, 45, 101, 23, 62, 90)
CASES = (
    *[Case(ENCODER, batch, lengths) for batch in (1, 32) for lengths in ((128,), _CHANGING)],
    Case(RESNET, 1),
    Case(RESNET, 32),
    Case(SIX, 1),
    Case(SIX, 32),
    Case(PERCEPTRON, 1),
    Case(PERCEPTRON, 32),
    Case(DIGITS, 1),
    Case(DIGITS, 32),
)
