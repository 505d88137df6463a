"""Networks that give an image."""

import mindspore as ms
import mindspore.ops.operations as P
from mindspore import nn, ops

from . import images


def _double_conv(inputs, outputs):
    first, second = nn.Conv2d(inputs, outputs, 3, has_bias=True), nn.Conv2d(outputs, outputs, 3)
    return nn.SequentialCell([first, nn.ELU(), second, nn.GroupNorm(2, outputs), nn.SiLU()])


class UNet(nn.Cell):
    def __init__(self):
        super().__init__()
        self.inc = _double_conv(2, 4)
        self.down1 = nn.SequentialCell([nn.MaxPool2d(2, 2), _double_conv(4, 8)])
        self.down2 = nn.SequentialCell([nn.MaxPool2d(2, 2), _double_conv(8, 8)])
        self.up1 = nn.Conv2dTranspose(8, 4, kernel_size=2, stride=2)
        self.merge1, self.merge2 = _double_conv(12, 4), _double_conv(8, 4)
        self.concat = P.Concat(axis=1)
        self.outc = nn.Conv2d(4, 2, kernel_size=1, has_bias=True)

    def construct(self, x):
        x1 = self.inc(x)
        x2 = self.down1(x1)
        x = self.merge1(self.concat((self.up1(self.down2(x2)), x2)))
        x = ops.interpolate(x, size=x1.shape[2:], mode="bilinear", align_corners=True)
        return self.outc(self.merge2(self.concat((x, x1))))


class Generator(nn.Cell):
    def __init__(self):
        super().__init__()
        self.generator = nn.SequentialCell()
        self.generator.append(nn.Conv2dTranspose(6, 8, 4, 1, "valid"))
        self.generator.append(nn.BatchNorm2d(8))
        self.generator.append(nn.LeakyReLU(0.2))
        self.generator.append(nn.Conv2dTranspose(8, 4, 4, 2, "pad", 1))
        self.generator.append(nn.PReLU(4))
        self.generator.append(nn.Conv2dTranspose(4, 3, 3, 2, has_bias=True))
        self.generator.append(nn.Tanh())

    def construct(self, noise):
        return self.generator(noise.view(-1, 6, 1, 1))


class SuperResolution(nn.Cell):
    def __init__(self):
        super().__init__()
        self.mean = ms.Parameter(ms.Tensor([0.4, 0.5, 0.6]).reshape(1, 3, 1, 1), name="mean", requires_grad=False)
        self.pad = nn.Pad(paddings=((0, 0), (0, 0), (1, 1), (1, 1)), mode="REFLECT")
        self.head = nn.Conv2d(3, 8, 3, pad_mode="valid", has_bias=True)
        self.body = nn.CellDict({"first": nn.Conv2d(8, 8, 3), "second": nn.Conv2d(8, 12, 3, has_bias=True)})
        self.shuffle = ops.DepthToSpace(2)

    def construct(self, x):
        features = self.head(self.pad(x - self.mean))
        features += ops.Sigmoid()(self.body["first"](features)) * 0.1
        base = ops.ResizeNearestNeighbor((x.shape[2] * 2, x.shape[3] * 2))(x)
        return ops.clip_by_value(self.shuffle(self.body["second"](features)) + base, -2.0, 2.0)


NETWORKS = {
    "unet": (UNet, images(2, 2, 12, 8)),
    "generator": (Generator, images(4, 6)),
    "super_resolution": (SuperResolution, images(2, 3, 6, 7)),
}
