"""Finds the sentences nearest in meaning to a query, with all-MiniLM-L6-v2. Needs the extra `examples`.

The model is by the Sentence Transformers project (Apache-2.0).
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

from tokenizers import Padding, Tokenizer, Truncation
from tqdm import trange

import msops
from msops import Tensor, ops
from msops.examples.networks import MINILM_NAMES, MiniLM
from msops.examples.published import file_of, load_into

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
BATCH = 32
SENTENCES = (
    "The bread needs another ten minutes in the oven.",
    "A kitten fell asleep on the warm windowsill.",
    "The central bank raised interest rates again.",
    "Our train was delayed by a storm on the coast.",
    "Compilers turn source code into machine instructions.",
    "The goalkeeper saved a penalty in the last minute.",
)


class Embedder:
    def __init__(self, model: str = MODEL) -> None:
        self.net = load_into(MiniLM(), file_of(model, "model.safetensors"), MINILM_NAMES)
        tokenizer = Tokenizer.from_file(file_of(model, "tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = Padding(), Truncation(max_length=256)
        self.tokenizer = tokenizer.compile()

    def __call__(self, sentences: Sequence[str]) -> Tensor:
        vectors = []
        for start in trange(0, len(sentences), BATCH, desc="embedding", unit="batch", delay=1, disable=None):
            encoded = self.tokenizer.encode_batch([*sentences[start : start + BATCH]])
            present = Tensor([each.attention_mask for each in encoded], msops.float32)
            vectors.append(self.net(Tensor([each.ids for each in encoded]), present))
        return ops.concat(vectors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("query", nargs="?", default="Where is the cat napping?")
    parser.add_argument("--file", type=Path, help="the sentences to search, one on each line (default: six of ours)")
    parser.add_argument("--model", default=MODEL, help="its name on the hub, or a folder (default: %(default)s)")
    options = parser.parse_args()
    sentences = [*filter(str.strip, options.file.read_text("utf-8").splitlines() if options.file else SENTENCES)]
    if not sentences:
        parser.error(f"{options.file} has no sentences")
    embed = Embedder(options.model)
    scores, places = ops.topk(embed(sentences) @ embed([options.query])[0], min(3, len(sentences)))
    for score, place in zip(scores.tolist(), places.tolist(), strict=True):
        print(f"{score:6.3f}  {sentences[place]}")


if __name__ == "__main__":
    main()
