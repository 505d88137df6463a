"""The networks as torch's users write them. Their weights have the names of the published models'."""

from __future__ import annotations

import itertools
from typing import Any

import torch
from torch import nn
from torch.nn import functional as F

from .cases import DIGITS, ENCODER, PERCEPTRON, PERCEPTRON_WIDTHS, RESNET, SIX


def _group(**members: Any) -> Any:
    return nn.ModuleDict(members)


class MiniLM(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int = 384, heads: int = 12, depth: int = 6) -> None:
        super().__init__()
        self.heads = heads
        tables = {"word": 30522, "position": 512, "token_type": 2}
        self.embeddings = _group(
            **{f"{name}_embeddings": nn.Embedding(rows, width) for name, rows in tables.items()},
            LayerNorm=nn.LayerNorm(width, 1e-12),
        )

        def output(inputs: int) -> Any:
            return _group(dense=nn.Linear(inputs, width), LayerNorm=nn.LayerNorm(width, 1e-12))

        def layer() -> Any:
            projections = _group(**{name: nn.Linear(width, width) for name in ("query", "key", "value")})
            attention = nn.ModuleDict({"self": projections, "output": output(width)})
            return _group(
                attention=attention, intermediate=_group(dense=nn.Linear(width, 4 * width)), output=output(4 * width)
            )

        self.encoder = _group(layer=nn.ModuleList([layer() for _ in range(depth)]))

    def forward(self, tokens: Any, present: Any) -> Any:
        tables = self.embeddings
        x = tables.word_embeddings(tokens) + tables.token_type_embeddings.weight[0]
        x = tables.LayerNorm(x + tables.position_embeddings.weight[: tokens.shape[1]])
        mask = (present[:, None, None, :] - 1) * 1e9
        for layer in self.encoder.layer:
            parts = [each(x).unflatten(2, (self.heads, -1)).transpose(1, 2) for each in layer.attention.self.values()]
            mixed = F.scaled_dot_product_attention(*parts, mask).transpose(1, 2).flatten(2)
            x = layer.attention.output.LayerNorm(layer.attention.output.dense(mixed) + x)
            x = layer.output.LayerNorm(layer.output.dense(F.gelu(layer.intermediate.dense(x))) + x)
        return F.normalize((x * present[:, :, None]).sum(1))


def _normalised(inputs: int, outputs: int, size: int, stride: int = 1) -> tuple[Any, Any]:
    return nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs)


class _Block(nn.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = _normalised(inputs, outputs, 3, outputs // inputs)
        self.conv2, self.bn2 = _normalised(outputs, outputs, 3)
        self.downsample = nn.Sequential(*(_normalised(inputs, outputs, 1, 2) if outputs > inputs else ()))

    def forward(self, x: Any) -> Any:
        return self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_())).add_(self.downsample(x)).relu_()


class ResNet18(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = _normalised(3, 64, 7, 2)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(_Block(max(width // 2, 64), width), _Block(width, width)) for width in (64, 128, 256, 512)
        )
        self.fc = nn.Linear(512, 1000)

    def forward(self, x: Any) -> Any:
        x = F.max_pool2d(self.bn1(self.conv1(x)).relu_(), 3, 2, 1)
        return self.fc(self.layer4(self.layer3(self.layer2(self.layer1(x)))).mean((2, 3)))


def _six() -> Any:
    return nn.Sequential(*[part for _ in range(6) for part in (nn.Conv2d(64, 64, 3, padding=1), nn.ReLU(True))])


def _perceptron() -> Any:
    return nn.Sequential(
        *[part for pair in itertools.pairwise(PERCEPTRON_WIDTHS) for part in (nn.Linear(*pair), nn.ReLU())][:-1]
    )


def _digits() -> Any:
    convolutions = nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 32, 3, padding=1), nn.ReLU()
    return nn.Sequential(*convolutions, nn.MaxPool2d(2), nn.Flatten(), nn.Linear(512, 64), nn.ReLU(), nn.Linear(64, 10))


def build(network: str) -> Any:
    torch.manual_seed(0)
    return {ENCODER: MiniLM, RESNET: ResNet18, SIX: _six, PERCEPTRON: _perceptron, DIGITS: _digits}[network]()
