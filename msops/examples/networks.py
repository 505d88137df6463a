"""The networks of the examples and the benchmarks. With `mindspore` for `msops`, they run there too."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

from msops import Tensor, nn, ops


class EncoderLayer(nn.Cell):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.mix = (nn.Dense(width, width) for _ in range(4))
        self.widen, self.narrow = nn.Dense(width, 4 * width), nn.Dense(4 * width, width)
        self.first_norm, self.second_norm = (nn.LayerNorm((width,), epsilon=1e-12) for _ in range(2))
        self.gelu = nn.GELU(approximate=False)

    def construct(self, x: Tensor, mask: Tensor) -> Tensor:
        batch, length, width = x.shape
        by_head = (batch, length, self.heads, width // self.heads)
        query = self.query(x).reshape(by_head).transpose(0, 2, 1, 3)
        key = self.key(x).reshape(by_head).transpose(0, 2, 3, 1)
        value = self.value(x).reshape(by_head).transpose(0, 2, 1, 3)
        attention = ops.softmax(ops.matmul(query, key) * (1 / math.sqrt(by_head[-1])) + mask, -1)
        x = self.first_norm(self.mix(ops.matmul(attention, value).transpose(0, 2, 1, 3).reshape(x.shape)) + x)
        result: Tensor = self.second_norm(self.narrow(self.gelu(self.widen(x))) + x)
        return result


class MiniLM(nn.Cell):
    """A BERT encoder. It gives a unit vector for each sentence: the mean over the tokens that `present` marks."""

    def __init__(self, width: int = 384, heads: int = 12, depth: int = 6) -> None:
        super().__init__()
        self.words, self.places, self.kinds = (
            nn.Embedding(rows, width, embedding_table="zeros") for rows in (30522, 512, 2)
        )
        self.norm = nn.LayerNorm((width,), epsilon=1e-12)
        self.layers = nn.CellList([EncoderLayer(width, heads) for _ in range(depth)])

    def construct(self, tokens: Tensor, present: Tensor) -> Tensor:
        x = self.norm(
            self.words(tokens) + self.kinds.embedding_table[0] + self.places.embedding_table[: tokens.shape[1]]
        )
        mask = (present[:, None, None, :] - 1.0) * 1e9
        for layer in self.layers:
            x = layer(x, mask)
        return ops.L2Normalize(1, 1e-24)((x * present[:, :, None]).sum(1))


#: From the names in Hugging Face's BERT to ours
MINILM_NAMES = {
    r"embeddings\.word_embeddings\.weight": "words.embedding_table",
    r"embeddings\.position_embeddings\.weight": "places.embedding_table",
    r"embeddings\.token_type_embeddings\.weight": "kinds.embedding_table",
    r"embeddings\.LayerNorm": "norm",
    r"encoder\.layer": "layers",
    r"attention\.self\.": "",
    r"attention\.output\.dense": "mix",
    r"attention\.output\.LayerNorm": "first_norm",
    r"intermediate\.dense": "widen",
    r"output\.dense": "narrow",
    r"output\.LayerNorm": "second_norm",
    r"norm\.weight": "norm.gamma",
    r"norm\.bias": "norm.beta",
}


def _convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, stride, pad_mode="pad", padding=size // 2, weight_init="zeros")


class ResidualBlock(nn.Cell):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = _convolution(inputs, outputs, 3, stride), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = _convolution(outputs, outputs, 3), nn.BatchNorm2d(outputs)
        shortcut = [_convolution(inputs, outputs, 1, stride), nn.BatchNorm2d(outputs)] if stride > 1 else []
        self.downsample = nn.SequentialCell(shortcut)

    def construct(self, x: Tensor) -> Tensor:
        return ops.relu(self.bn2(self.conv2(ops.relu(self.bn1(self.conv1(x))))) + self.downsample(x))


class ResNet18(nn.Cell):
    """Its convolutions start as zeros, so it is for weights that are loaded."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = _convolution(3, 64, 7, 2), nn.BatchNorm2d(64)
        self.pool = nn.MaxPool2d(3, 2, pad_mode="pad", padding=1)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.SequentialCell([ResidualBlock(max(width // 2, 64), width), ResidualBlock(width, width)])
            for width in (64, 128, 256, 512)
        )
        self.fc = nn.Dense(512, 1000)

    def construct(self, images: Tensor) -> Tensor:
        x = self.pool(ops.relu(self.bn1(self.conv1(images))))
        logits: Tensor = self.fc(self.layer4(self.layer3(self.layer2(self.layer1(x)))).mean((2, 3)))
        return logits


#: From the names in torch's ResNets to ours
RESNET_NAMES = {
    r"(bn\d|downsample\.1)\.weight": r"\1.gamma",
    r"(bn\d|downsample\.1)\.bias": r"\1.beta",
    "running_mean": "moving_mean",
    "running_var": "moving_variance",
}


def renamed(weights: Mapping[str, Any], patterns: Mapping[str, str]) -> dict[str, Any]:
    names = "\n".join(weights)
    for pattern, replacement in patterns.items():
        names = re.sub(pattern, replacement, names)
    return dict(zip(names.split("\n"), weights.values(), strict=True))


def digits_network() -> nn.SequentialCell:
    """For images of 8 by 8 pixels."""
    return nn.SequentialCell(
        [
            *(nn.Conv2d(1, 16, 3, has_bias=True), nn.ReLU()),
            *(nn.Conv2d(16, 32, 3, has_bias=True), nn.ReLU(), nn.MaxPool2d(2, 2)),
            *(nn.Flatten(), nn.Dense(512, 64), nn.ReLU(), nn.Dense(64, 10)),
        ]
    )
