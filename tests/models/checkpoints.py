"""Checkpoints that one library writes and the other reads."""

import functools
import os
from pathlib import Path

import mindspore
import numpy as np
from mindspore import Parameter, Tensor, nn
from mindspore.train.serialization import load_checkpoint, load_param_into_net, save_checkpoint

DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split()  # noqa: SIM905


class Holder(nn.Cell):
    def __init__(self, arrays):
        super().__init__()
        for name, array in arrays.items():
            setattr(self, name, Parameter(Tensor(array)))


def write_files(folder):
    """The files of `tests/training/files` are these two, as MindSpore writes them."""
    arrays = {dtype: np.arange(6).reshape(2, 3).astype(dtype) for dtype in DTYPES} | {"scalar": np.float32(2.5)}
    net = nn.SequentialCell(Holder(arrays))
    save_checkpoint(net, f"{folder}/small", append_dict={"epoch": 3, "note": "größe"}, crc_check=True)
    save_checkpoint(net, f"{folder}/small", append_dict={"epoch": 3}, crc_check=True, format="safetensors")
    large = Parameter(Tensor(np.arange(17 << 20, dtype=np.int32)), name="large")  # msops writes it in two slices
    save_checkpoint([large], f"{folder}/large.ckpt")


def _folder(writer):
    return Path(os.environ["CHECKPOINT_FOLDER"], writer)


def write():
    folder = _folder(mindspore.__name__)
    folder.mkdir(exist_ok=True)
    write_files(folder)
    return {"bytes": np.frombuffer((folder / "small.ckpt").read_bytes(), np.uint8).astype(float)}


def read(writer, name):
    path = _folder(writer) / name
    loaded = load_checkpoint(str(path), crc_check=name != "large.ckpt", format=path.suffix[1:])
    values = {key: x if isinstance(x, str) else x.asnumpy() for key, x in loaded.items()}
    kinds = " ".join(f"{key}:{getattr(x, 'dtype', 'str')}{np.shape(x)}" for key, x in values.items())
    return {"kinds": kinds} | {key: x if isinstance(x, str) else x.ravel()[::4099] + 0.0 for key, x in values.items()}


def report(names, strict):
    net = Holder({name: np.zeros(2, np.float32) for name in ("first", "second", "third")})
    given = {name: Parameter(Tensor(np.full(2, i + 1, np.float32)), name=name) for i, name in enumerate(names)}
    return {
        "report": str(load_param_into_net(net, given, strict)),
        "values": [x.asnumpy() for x in net.get_parameters()],
    }


CASES = {"checkpoint/write": write}
CASES |= {
    f"checkpoint/read/{writer}/{name}": functools.partial(read, writer, name)
    for writer in ("msops", "mindspore")
    for name in ("small.ckpt", "small.safetensors", "large.ckpt")
}
CASES |= {
    f"report/{'+'.join(names)}/{strict}": functools.partial(report, names, strict)
    for names in (["second", "other"], ["net.first", "net.third", "second"], ["a.first", "b.second", "b.first"])
    for strict in (False, True)
}
