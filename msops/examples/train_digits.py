"""Trains a small convolutional network on handwritten digits, saves it halfway and resumes. Needs the extra `examples`.

The data is scikit-learn's copy of the UCI optical digits, by E. Alpaydin and C. Kaynak.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tqdm import tqdm

import msops
from msops import Tensor, nn
from msops.examples.networks import digits_network

EPOCHS, BATCH = 20, 32


def trainer_for(net: nn.Cell, steps: int) -> nn.Cell:
    optimizer = nn.Adam(net.trainable_params(), nn.CosineDecayLR(1e-4, 5e-3, steps))
    return nn.TrainOneStepCell(nn.WithLossCell(net, nn.CrossEntropyLoss()), optimizer).set_train()


def train(trainer: nn.Cell, images: Tensor, labels: Tensor, epochs: range) -> list[float]:
    losses = []
    for epoch in tqdm(epochs, desc=f"epochs {epochs[0] + 1} to {epochs[-1] + 1}", disable=None):
        order = Tensor(np.random.default_rng(epoch).permutation(len(labels)))
        losses += [trainer(images[batch], labels[batch]).item() for batch in order.split(BATCH)]
    return losses


def plot(losses: list[float], resumed_at: int, path: Path) -> None:
    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes = figure.add_subplot(xlabel="step", ylabel="cross-entropy of the batch", yscale="log")
    axes.plot(losses, linewidth=0.7)
    axes.axvline(resumed_at, color="gray", linestyle=":", label="saved and reloaded")
    axes.legend()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default="digits", help="for the results (default: digits)")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    digits = load_digits()
    data = (digits.images[:, None] / 16).astype(np.float32), digits.target.astype(np.int32)
    images, held_images, labels, held_labels = map(Tensor, train_test_split(*data, test_size=0.2, random_state=0))
    steps = EPOCHS * -(-len(labels) // BATCH)

    msops.set_seed(0)
    trainer = trainer_for(digits_network(), steps)
    first = train(trainer, images, labels, range(EPOCHS // 2))
    msops.save_checkpoint(trainer, folder / "halfway.ckpt")  # with the optimizer's moments and its step

    net = digits_network()
    trainer = trainer_for(net, steps)
    msops.load_param_into_net(trainer, msops.load_checkpoint(folder / "halfway.ckpt"))
    second = train(trainer, images, labels, range(EPOCHS // 2, EPOCHS))
    msops.save_checkpoint(net, folder / "digits.ckpt")

    plot(first + second, len(first), folder / "loss.png")
    accuracy = (net.set_train(False)(held_images).argmax(1) == held_labels).float().mean()
    print(f"{accuracy:.1%} of {len(held_labels)} held-out images are right. The network and the plot are in {folder}.")


if __name__ == "__main__":
    main()
