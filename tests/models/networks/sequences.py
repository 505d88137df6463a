"""Transformers, and other networks over tokens."""

import math

import mindspore.common.dtype as mstype
import mindspore.numpy as mnp
import numpy as np
from mindspore import nn, ops
from mindspore.common.initializer import TruncatedNormal, initializer
from mindspore.common.parameter import Parameter
from mindspore.common.tensor import Tensor
from mindspore.ops import composite as C
from mindspore.ops import operations as P

from . import images

WORDS, WIDTH, HEADS, LENGTH = 23, 16, 2, 7


class BertAttention(nn.Cell):
    def __init__(self, compute_type=mstype.float32):
        super().__init__()
        self.query_layer = nn.Dense(WIDTH, WIDTH, weight_init=TruncatedNormal(0.02)).to_float(compute_type)
        self.key_layer = nn.Dense(WIDTH, WIDTH, has_bias=False).to_float(compute_type)
        self.value_layer = nn.Dense(WIDTH, WIDTH).to_float(compute_type)
        self.scores_mul = Tensor([1.0 / math.sqrt(WIDTH // HEADS)], dtype=compute_type)
        self.reshape, self.transpose, self.cast = P.Reshape(), P.Transpose(), P.Cast()
        self.matmul_trans_b, self.matmul = P.BatchMatMul(transpose_b=True), P.BatchMatMul()
        self.softmax = nn.Softmax()

    def heads(self, x):
        return self.transpose(self.reshape(x, (-1, LENGTH, HEADS, WIDTH // HEADS)), (0, 2, 1, 3))

    def construct(self, x, mask):
        scores = self.matmul_trans_b(self.heads(self.query_layer(x)), self.heads(self.key_layer(x)))
        scores = P.Mul()(self.scores_mul, scores)
        one = self.cast(ops.tuple_to_array((1.0,)), P.DType()(scores))
        adder = P.Sub()(one, self.cast(P.ExpandDims()(mask, 1), P.DType()(scores))) * -10000.0
        context = self.matmul(self.softmax(P.Add()(adder, scores)), self.heads(self.value_layer(x)))
        return self.reshape(self.transpose(context, (0, 2, 1, 3)), (-1, WIDTH))


class BertLayer(nn.Cell):
    def __init__(self):
        super().__init__()
        self.attention = BertAttention()
        self.intermediate = nn.Dense(WIDTH, 2 * WIDTH, activation="gelu")
        self.dense = nn.Dense(2 * WIDTH, WIDTH)
        self.norms = nn.CellList([nn.LayerNorm((WIDTH,)) for _ in range(2)])

    def construct(self, x, mask):
        x = self.norms[0](x + self.attention(x, mask))
        return self.norms[1](x + self.dense(self.intermediate(x)))


class Bert(nn.Cell):
    def __init__(self):
        super().__init__()
        self.embedding_table = Parameter(initializer(TruncatedNormal(0.02), [WORDS, WIDTH]))
        self.type_table = Parameter(initializer("normal", [2, WIDTH]), name="type_table")
        self.positions = Parameter(initializer("zeros", [12, WIDTH]))
        self.on_value, self.off_value = Tensor(1.0, mstype.float32), Tensor(0.0, mstype.float32)
        self.layers = nn.CellList([BertLayer() for _ in range(2)])
        self.slice, self.squeeze = P.StridedSlice(), P.Squeeze(axis=1)
        self.pooler = nn.Dense(WIDTH, 3, activation="tanh")

    def construct(self, ids, types, mask):
        batch = P.Shape()(ids)[0]
        words = P.Gather()(self.embedding_table, P.Reshape()(ids, (-1,)), 0)
        kinds = P.MatMul()(P.OneHot()(types.view(-1), 2, self.on_value, self.off_value), self.type_table)
        x = words + kinds + P.Tile()(self.slice(self.positions, (0, 0), (LENGTH, WIDTH), (1, 1)), (batch, 1))
        mask = P.Cast()(P.Reshape()(mask, (-1, 1, LENGTH)), mstype.float32)
        for layer in self.layers:
            x = layer(x, mask)
        first = self.slice(x.reshape(batch, LENGTH, WIDTH), (0, 0, 0), (batch, 1, WIDTH), (1, 1, 1))
        return self.pooler(self.squeeze(first))


class Block(nn.Cell):
    def __init__(self):
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm([WIDTH], epsilon=1e-5), nn.LayerNorm([WIDTH], epsilon=1e-5)
        self.qkv, self.proj = nn.Dense(WIDTH, 3 * WIDTH, has_bias=False), nn.Dense(WIDTH, WIDTH)
        self.mlp = nn.SequentialCell(nn.Dense(WIDTH, 24), nn.GELU(approximate=False), nn.Dense(24, WIDTH))

    def construct(self, x, hidden=None):
        b, n, c = x.shape
        qkv = self.qkv(self.norm1(x)).reshape(b, n, 3, HEADS, c // HEADS).transpose(2, 0, 3, 1, 4)
        q, k, v = ops.unstack(qkv, axis=0)
        scores = ops.matmul(q, k.swapaxes(-1, -2)) * (c // HEADS) ** -0.5
        if hidden is not None:
            scores = scores.masked_fill(hidden, -1e9)
        x = x + self.proj((ops.softmax(scores, axis=-1) @ v).swapaxes(1, 2).reshape(b, n, c))
        return x + self.mlp(self.norm2(x))


class ViT(nn.Cell):
    def __init__(self):
        super().__init__()
        self.patch_embed = nn.Conv2d(3, WIDTH, kernel_size=4, stride=4, has_bias=True)
        self.cls_token = Parameter(ops.zeros((1, 1, WIDTH), mstype.float32))
        self.pos_embed = Parameter(Tensor(np.zeros((1, 7, WIDTH)), mstype.float32))
        self.blocks = nn.SequentialCell([Block(), Block()])
        self.head = nn.Dense(WIDTH, 4)

    def construct(self, x):
        x = ops.flatten(self.patch_embed(x), start_dim=2).transpose(0, 2, 1)
        tokens = ops.broadcast_to(self.cls_token, (x.shape[0], -1, -1))
        return self.head(self.blocks(ops.cat((tokens.astype(x.dtype), x), axis=1) + self.pos_embed)[:, 0])


class GPT(nn.Cell):
    def __init__(self):
        super().__init__()
        self.wte, self.wpe = nn.Embedding(WORDS, WIDTH), nn.Embedding(12, WIDTH)
        self.block = Block()
        self.block.recompute()
        self.causal = Tensor(np.tril(np.ones((12, 12))), mstype.float32)

    def construct(self, ids):
        length = ids.shape[1]
        x = self.wte(ids) + self.wpe(mnp.arange(length))[None, ...]
        x = self.block(x, hidden=self.causal[:length, :length] == 0)
        logits = P.MatMul(transpose_b=True)(x.view(-1, WIDTH), self.wte.embedding_table)
        return nn.LogSoftmax()(logits)


class Llama(nn.Cell):
    """A block with RMS norms, rotary positions and a gated feed-forward layer."""

    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(WORDS, WIDTH, padding_idx=0)
        self.scale = Parameter(initializer("ones", (WIDTH,), mstype.float32), parallel_optimizer=False)
        self.wqkv, self.w13 = nn.Dense(WIDTH, 3 * WIDTH, has_bias=False), nn.Dense(WIDTH, 2 * WIDTH, has_bias=False)
        angles = np.outer(np.arange(LENGTH), 100.0 ** -np.linspace(0, 1, WIDTH // 2))
        self.angles = Tensor(np.concatenate([angles, angles], -1), mstype.float32)

    def norm(self, x):
        return x * ops.rsqrt(ops.mean(ops.square(x), -1, keep_dims=True) + 1e-6) * self.scale

    def rotate(self, x):
        first, second = ops.chunk(x, 2, -1)
        return x * self.angles.cos() + ops.concat((-second, first), -1) * self.angles.sin()

    def construct(self, ids):
        x = self.embedding(ids)
        q, k, v = ops.split(self.wqkv(self.norm(x)), WIDTH, axis=-1)
        scores = ops.bmm(self.rotate(q), self.rotate(k).transpose(0, 2, 1)) / math.sqrt(WIDTH)
        scores += ops.triu(ops.full((LENGTH, LENGTH), -1e9, dtype=mstype.float32), 1)
        x = x + ops.bmm(P.Softmax(-1)(scores), v)
        gate, value = P.Split(-1, 2)(self.w13(self.norm(x)))
        return x + ops.silu(gate) * value


class TextCNN(nn.Cell):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(WORDS, 8)
        self.convs = nn.CellList([nn.Conv1d(8, 4, size, pad_mode="valid", has_bias=True) for size in (2, 3)])
        self.reducemax = P.ReduceMax(keep_dims=False)
        self.norm, self.fc = nn.BatchNorm1d(8), nn.Dense(8, 2)

    def construct(self, ids):
        x = self.embedding(ids).transpose((0, 2, 1))
        pooled = [self.reducemax(P.Tanh()(conv(x)), 2) for conv in self.convs]
        return self.fc(ops.L2Normalize(axis=1)(pooled[0]).tile((1, 2)) + self.norm(P.Concat(1)(pooled)))


class Recurrent(nn.Cell):
    """A gated recurrent unit written out, under a factorisation machine."""

    def __init__(self):
        super().__init__()
        self.table = Parameter(initializer("normal", (WORDS, 6)), name="table")
        self.gates, self.candidate = nn.Dense(12, 12), nn.Dense(12, 6)
        self.hyper_map = C.HyperMap()

    def construct(self, ids):
        x = ops.gather(self.table, ids, 0)
        state, states = ops.zeros_like(x[:, 0, :]), []
        for step in range(x.shape[1]):
            gates = self.gates(ops.concat([x[:, step], state], 1))
            keep, reset = self.hyper_map(P.Sigmoid(), (gates[:, :6], gates[:, 6:]))
            new = ops.tanh(self.candidate(ops.concat([x[:, step], reset * state], 1)))
            state = ops.where(ids[:, step : step + 1] > 2, keep * state + (1 - keep) * new, state)
            states.append(state)
        pairs = 0.5 * (P.Square()(P.ReduceSum()(x, 1)) - P.ReduceSum()(x**2, 1))
        return ops.stack(states, axis=1).sum(1) + pairs


def _tokens(rng):
    return [rng.integers(0, WORDS, (5, LENGTH)).astype(np.int32)]


def _sentences(rng):
    types, lengths = rng.integers(0, 2, (5, LENGTH)), rng.integers(3, LENGTH + 1, (5, 1))
    return [*_tokens(rng), types.astype(np.int32), (np.arange(LENGTH) < lengths).astype(np.int32)]


NETWORKS = {
    "bert": (Bert, _sentences),
    "vit": (ViT, images(3, 3, 8, 12)),
    "gpt": (GPT, _tokens),
    "llama": (Llama, _tokens),
    "text_cnn": (TextCNN, _tokens),
    "recurrent": (Recurrent, _tokens),
}
