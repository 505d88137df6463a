"""Names what a photograph shows, with ResNet-18. Needs the extra `examples`.

The weights are timm's resnet18.a1_in1k, by Ross Wightman (Apache-2.0). The default photograph comes with scikit-learn,
whose `load_sample_images().DESCR` credits it.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from msops import Tensor, nn, ops
from msops.examples.networks import RESNET_NAMES, ResNet18
from msops.examples.published import file_of, load_into

MODEL = "timm/resnet18.a1_in1k"
LABELS = "microsoft/resnet-50"  # whose config.json names ImageNet's classes
SIDE, CROP = 224, 0.95
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def network(model: str = MODEL) -> nn.Cell:
    return load_into(ResNet18(), file_of(model, "model.safetensors"), RESNET_NAMES)


def prepared(image: Image.Image) -> Tensor:
    """The middle of an image, as a batch of one."""
    square = ImageOps.fit(image.convert("RGB"), (SIDE, SIDE), Image.Resampling.BICUBIC, bleed=(1 - CROP) / 2)
    return ((Tensor(np.asarray(square)) / 255.0 - Tensor(MEAN)) / Tensor(DEVIATION)).transpose(2, 0, 1)[None]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", nargs="?", type=Path, help="default: a photograph of a palace by a lake")
    parser.add_argument("--model", default=MODEL, help="its name on the hub, or a folder (default: %(default)s)")
    parser.add_argument("--labels", default=LABELS, help="the same, for a config.json (default: %(default)s)")
    options = parser.parse_args()
    if options.image:
        image = ImageOps.exif_transpose(Image.open(options.image))
    else:
        from sklearn.datasets import load_sample_image

        image = Image.fromarray(load_sample_image("china.jpg"))
    labels = json.loads(Path(file_of(options.labels, "config.json")).read_text("utf-8"))["id2label"]
    shares, classes = ops.topk(ops.softmax(network(options.model)(prepared(image))[0]), 3)
    for share, number in zip(shares.tolist(), classes.tolist(), strict=True):
        print(f"{share:6.1%}  {labels[str(number)]}")


if __name__ == "__main__":
    main()
