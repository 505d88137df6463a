"""The examples with published models, against what torch 2.13 gives for the same weights. They download 140 MB."""

import numpy as np
import pytest

from msops import Tensor
from msops.examples import classify_image, published, sentence_search

from .processes import ROOT, run_python

pytestmark = pytest.mark.level1

FROM_TORCH = ROOT / "tests/examples_from_torch.npz"


def fetch(model, *names):
    try:
        return [published.file_of(model, name) for name in names]
    except OSError as error:
        pytest.skip(f"cannot download {model}: {error}")


def assert_like_torch(result, name):
    with np.load(FROM_TORCH) as expected:
        np.testing.assert_allclose(result, expected[name], rtol=0, atol=1e-4 * np.abs(expected[name]).max())


def test_sentence_search():
    fetch(sentence_search.MODEL, "model.safetensors", "tokenizer.json")
    assert_like_torch(sentence_search.Embedder()(sentence_search.SENTENCES), "sentences")
    assert "central bank" in run_python("-m", "msops.examples.sentence_search", "Loans cost more").splitlines()[0]


def test_image_classification():
    fetch(classify_image.MODEL, "model.safetensors"), fetch(classify_image.LABELS, "config.json")
    pattern = np.sin(np.arange(3 * 224 * 224) ** 1.1 / 50).reshape(1, 3, 224, 224).astype(np.float32)
    assert_like_torch(classify_image.network()(Tensor(pattern)), "logits")
    assert "palace" in run_python("-m", "msops.examples.classify_image")


def test_training_on_digits(tmp_path):
    assert float(run_python("-m", "msops.examples.train_digits", tmp_path).partition("%")[0]) >= 97
    assert {path.name for path in tmp_path.iterdir()} == {"halfway.ckpt", "digits.ckpt", "loss.png"}
