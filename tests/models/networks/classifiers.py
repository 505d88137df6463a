"""Convolutional classifiers."""

import mindspore.common.dtype as mstype
import mindspore.nn as nn
from mindspore import ops
from mindspore.common.initializer import HeNormal, Normal, TruncatedNormal, initializer
from mindspore.ops import functional as F
from mindspore.ops import operations as P

from . import images


class LeNet(nn.Cell):
    def __init__(self, num_class=10):
        super().__init__()
        self.conv1 = nn.Conv2d(1, 6, 5, pad_mode="valid")
        self.conv2 = nn.Conv2d(6, 16, 5, pad_mode="valid")
        self.relu = nn.ReLU()
        self.max_pool2d = nn.MaxPool2d(kernel_size=2, stride=2)
        self.flatten = nn.Flatten()
        self.fc1 = nn.Dense(16 * 2 * 2, 24, weight_init=Normal(0.02))
        self.fc2 = nn.Dense(24, num_class, TruncatedNormal(0.02), "zeros")

    def construct(self, x):
        x = self.max_pool2d(self.relu(self.conv1(x)))
        x = self.max_pool2d(self.relu(self.conv2(x)))
        return self.fc2(self.relu(self.fc1(self.flatten(x))))


def _conv_bn(inputs, outputs, size, stride=1, groups=1, activation=None):
    padding = (size - 1) // 2
    conv = nn.Conv2d(inputs, outputs, size, stride, pad_mode="pad", padding=padding, group=groups)
    return nn.SequentialCell([conv, nn.BatchNorm2d(outputs, momentum=0.9), *([activation()] if activation else [])])


class ResidualBlock(nn.Cell):
    def __init__(self, inputs, outputs, stride):
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, kernel_size=3, stride=stride, padding=0, pad_mode="same")
        self.bn1 = nn.BatchNorm2d(outputs, eps=1e-4, gamma_init=1, beta_init=0)
        self.body = _conv_bn(outputs, outputs, 3)
        self.down_sample_layer = None
        if stride != 1 or inputs != outputs:
            self.down_sample_layer = _conv_bn(inputs, outputs, 1, stride)
        self.relu, self.add = P.ReLU(), P.Add()

    def construct(self, x):
        out = self.body(self.relu(self.bn1(self.conv1(x))))
        if self.down_sample_layer is not None:
            x = self.down_sample_layer(x)
        return self.relu(self.add(out, x))


class ResNet(nn.Cell):
    def __init__(self):
        super().__init__()
        self.stem = _conv_bn(3, 8, 7, 2, activation=nn.ReLU)
        self.maxpool = nn.MaxPool2d(kernel_size=3, stride=2, pad_mode="same")
        self.layer1 = nn.SequentialCell([ResidualBlock(8, 8, 1), ResidualBlock(8, 16, 2)])
        self.mean = P.ReduceMean(keep_dims=True)
        self.flatten = nn.Flatten()
        self.end_point = nn.Dense(16, 5)
        for _, cell in self.cells_and_names():
            if isinstance(cell, nn.Conv2d):
                cell.weight.set_data(initializer(HeNormal(mode="fan_out"), cell.weight.shape, cell.weight.dtype))

    def construct(self, x):
        return self.end_point(self.flatten(self.mean(self.layer1(self.maxpool(self.stem(x))), (2, 3))))


class SqueezeExcite(nn.Cell):
    def __init__(self, channels):
        super().__init__()
        self.pool = nn.AdaptiveAvgPool2d(1)
        self.reduce = nn.Conv2d(channels, channels // 4, 1, has_bias=True)
        self.act = nn.get_activation("relu")
        self.expand = nn.Conv2d(channels // 4, channels, 1, has_bias=True)
        self.gate = nn.HSigmoid()

    def construct(self, x):
        return P.Mul()(x, self.gate(self.expand(self.act(self.reduce(self.pool(x))))))


class InvertedResidual(nn.Cell):
    def __init__(self, inputs, outputs, stride, size, activation):
        super().__init__()
        hidden = inputs * 2
        self.conv = nn.SequentialCell(
            _conv_bn(inputs, hidden, 1, activation=activation),
            _conv_bn(hidden, hidden, size, stride, hidden, activation),
            SqueezeExcite(hidden),
        )
        self.conv.append(_conv_bn(hidden, outputs, 1))
        self.use_res_connect = stride == 1 and inputs == outputs

    def construct(self, x):
        return x + self.conv(x) if self.use_res_connect else self.conv(x)


class MobileNet(nn.Cell):
    def __init__(self):
        super().__init__()
        blocks = [InvertedResidual(8, 8, 1, 3, nn.ReLU6), InvertedResidual(8, 12, 2, 5, nn.HSwish)]
        self.features = nn.SequentialCell([_conv_bn(3, 8, 3, 2, activation=nn.HSwish), *blocks])
        self.head = nn.SequentialCell([nn.AvgPool2d(5), nn.Flatten(), nn.Dropout(p=0.0), nn.Dense(12, 4)])

    def construct(self, x):
        return self.head(self.features(x))


class ShuffleUnit(nn.Cell):
    def __init__(self, channels):
        super().__init__()
        self.split, self.concat = P.Split(1, 2), P.Concat(axis=1)
        self.branch = _conv_bn(channels // 2, channels // 2, 3, groups=2, activation=nn.LeakyReLU)

    def construct(self, x):
        left, right = self.split(x)
        x = self.concat((left, self.branch(right)))
        n, c, h, w = F.shape(x)
        x = P.Transpose()(P.Reshape()(x, (n, 2, c // 2, h, w)), (0, 2, 1, 3, 4))
        return F.reshape(x, (n, -1, h, w))


class Inception(nn.Cell):
    """Branches of several kinds, a dense connection and a channel shuffle."""

    def __init__(self):
        super().__init__()
        self.branches = nn.CellList()
        self.branches.append(nn.Conv2d(3, 4, (1, 5), has_bias=True))
        self.branches.append(nn.Conv2d(3, 4, 3, pad_mode="pad", padding=2, dilation=2))
        self.branches.append(nn.SequentialCell([nn.AvgPool2d(3, 1, "same"), nn.Conv2d(3, 5, 1)]))
        self.units = nn.CellList()
        self.units.append(ShuffleUnit(16))
        self.pad = nn.Pad(((0, 0), (0, 0), (1, 0), (1, 0)))
        self.pool = P.MaxPool(2, 2)
        self.classifier = nn.Dense(16, 3, activation="tanh").to_float(mstype.float32)

    def construct(self, x):
        outputs = (x,)
        for branch in self.branches:
            outputs += (branch(x),)
        x = self.pool(self.pad(self.units[0](ops.concat(outputs, axis=1))))
        return self.classifier(x.mean(axis=(2, 3)))


NETWORKS = {
    "lenet": (LeNet, images(4, 1, 20, 20)),
    "resnet": (ResNet, images(4, 3, 30, 26)),
    "mobilenet": (MobileNet, images(4, 3, 19, 20)),
    "inception": (Inception, images(3, 3, 7, 9)),
}
