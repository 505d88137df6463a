"""Checkpoints. MindSpore 2.10 wrote those in `files/`, with `write_files` of tests/models/checkpoints.py."""

import itertools
import json
import os
import pickle
import struct
from pathlib import Path

import numpy as np
import pytest

import msops as ms
from msops import Parameter, Tensor, nn
from msops.train import ckpt_format
from msops.train.serialization import load_checkpoint, load_param_into_net, save_checkpoint

from ..ops.arrays import ALL_DTYPES

pytestmark = pytest.mark.level0

FILES = Path(__file__).with_name("files")
each_format = pytest.mark.parametrize("format", ["ckpt", "safetensors"])


class Holder(nn.Cell):
    def __init__(self, **arrays):
        super().__init__()
        for name, array in arrays.items():
            setattr(self, name, Parameter(Tensor(array)))


def contents(named):
    return {name: x if isinstance(x, str) else (x.dtype, x.shape, x.tolist()) for name, x in named.items()}


@pytest.fixture
def net():
    return Holder(a=[1.0, 2.0], b=[[3, 4]])


@each_format
def test_a_file_from_mindspore(format):
    expected = {f"0.{dtype}": Tensor(np.arange(6).reshape(2, 3).astype(dtype)) for dtype in ALL_DTYPES}
    expected |= {"0.scalar": Tensor(2.5), "epoch": Tensor(3)} | ({"note": "größe"} if format == "ckpt" else {})
    loaded = load_checkpoint(FILES / f"small.{format}", crc_check=True, format=format)
    assert contents(loaded) == contents(expected)
    assert loaded["0.int8"].name == "0.int8"


def test_we_write_the_bytes_that_mindspore_does(tmp_path):
    save_checkpoint(load_checkpoint(FILES / "small.ckpt"), tmp_path / "again", crc_check=True)
    assert (tmp_path / "again.ckpt").read_bytes() == (FILES / "small.ckpt").read_bytes()


@each_format
def test_any_layout_comes_back(format, tmp_path, monkeypatch):
    monkeypatch.setattr(ckpt_format, "SLICE_BYTES", 10)
    x = Tensor(np.arange(24.0).reshape(4, 6))
    saved = {"turned": x.T, "stepped": x[::-1, ::2], "repeated": x[0].broadcast_to((2, 6)), "one": x[1, 1]}
    saved |= {"empty": x[:0], "none": x[0, :0]}
    save_checkpoint(saved, tmp_path / "x", crc_check=True, format=format)
    assert contents(load_checkpoint(tmp_path / f"x.{format}", crc_check=True)) == contents(saved)


def test_what_can_be_saved(net, tmp_path):
    path = tmp_path / "x.ckpt"
    for saved in (net, net.trainable_params(), net.parameters_dict(), [{"name": "b", "data": net.b}]):
        save_checkpoint(saved, path, append_dict={"rate": 0.5, "note": ""}, choice_func=lambda name: name != "a")
        assert contents(load_checkpoint(path)) == contents({"b": net.b, "rate": Tensor(0.5), "note": ""})
    for saved in (net.a, [1], {"a": None}, {1: net.a}):
        with pytest.raises(TypeError, match="save_checkpoint"):
            save_checkpoint(saved, path)
    with pytest.raises(ValueError, match="two of 'a'"):
        save_checkpoint([net.a, net.a.clone()], path)
    with pytest.raises(NotImplementedError, match="encrypted"):
        save_checkpoint(net, path, enc_key=b"0" * 16)


def test_parameters_of_one_name_do_not_hide_each_other(tmp_path):
    def made(first, second):
        net = nn.Cell(auto_prefix=False)
        net.left, net.right = Holder(w=first), Holder(w=second)
        return net

    save_checkpoint(made(1.0, 2.0), tmp_path / "x.ckpt")
    load_checkpoint(tmp_path / "x.ckpt", other := made(0.0, 0.0))
    assert (other.left.w.item(), other.right.w.item()) == (1.0, 2.0)


def test_choosing_names():
    def names(**options):
        return [*load_checkpoint(FILES / "small.ckpt", **options)]

    assert names(filter_prefix="0.") == ["epoch", "note"]
    assert names(specify_prefix=["0.f", "e"], filter_prefix=("0.float1", "0.float3")) == ["0.float64", "epoch"]
    assert names(choice_func=lambda name: name.endswith("t8")) == ["0.int8", "0.uint8"]
    with pytest.raises(ValueError, match="leave out all"):
        names(specify_prefix="nothing")


@each_format
def test_a_failed_save_leaves_the_old_file(format, net, tmp_path, monkeypatch):
    path = tmp_path / f"x.{format}"
    path.write_bytes(b"old")

    def full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        save_checkpoint(net, path, format=format)
    assert ([*tmp_path.iterdir()], path.read_bytes()) == ([path], b"old")


def test_bfloat16_becomes_float32(tmp_path):
    header = json.dumps({"w": {"dtype": "BF16", "shape": [2], "data_offsets": [0, 4]}}).encode()
    data = struct.pack("<2H", 0x3FC0, 0xC000)
    (tmp_path / "x.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + data)
    (tmp_path / "x.ckpt").write_bytes(b"\n\x17\n\x01w\x12\x12\x08\x02\x12\x08BFloat16\x1a\x04" + data)
    for path in tmp_path.iterdir():
        assert contents(load_checkpoint(path)) == {"w": (ms.float32, (2,), [1.5, -2.0])}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data[:100], "truncated"),
        (lambda data: data[:-5], "truncated, in its CRC"),
        (lambda data: data.replace(struct.pack("<f", 2.5), struct.pack("<f", 3.5)), "its CRC is"),
        (lambda data: data.replace(b"Int16", b"Int32"), "'0.int16', a Int32 tensor of shape"),
        (lambda data: data.replace(b"Float64", b"Complex"), "'0.float64' has the dtype 'Complex'"),
        (lambda data: b"", "empty"),
        (lambda data: pickle.dumps(os.abort), "a pickle"),
        (lambda data: b"PK\x03\x04" + data, "a zip archive"),
        (lambda data: (FILES / "small.safetensors").read_bytes(), "a safetensors file"),
    ],
)
def test_a_bad_file_names_its_fault_and_changes_nothing(change, cause, tmp_path):
    net = nn.SequentialCell(Holder(bool=np.zeros((2, 3), bool)))
    (tmp_path / "bad.ckpt").write_bytes(change((FILES / "small.ckpt").read_bytes()))
    with pytest.raises(ValueError, match=f"bad.ckpt.*{cause}"):
        load_checkpoint(tmp_path / "bad.ckpt", net, crc_check=True)
    assert not net[0].bool.asnumpy().any()


@pytest.mark.level1
@each_format
def test_a_mutated_file_loads_or_is_refused(format, tmp_path, rng):
    original, path, refused = (FILES / f"small.{format}").read_bytes(), tmp_path / f"x.{format}", 0
    for _ in range(800):
        data = bytearray(original)
        for _ in range(rng.integers(1, 4)):
            at = rng.integers(len(data))
            replacement = rng.choice([rng.bytes(1), rng.bytes(3), b"\xff" * 9, b"-1", b"9" * 12, b""])
            data[at : at + rng.choice([1, 1, 1, 0, 8, 1000])] = bytes(replacement)
            data += b"" if data else b"\n"
        path.write_bytes(data)
        try:
            load_checkpoint(path, crc_check=bool(rng.integers(2)))
        except ValueError as error:
            refused += "cannot be loaded" in str(error) or pytest.fail(f"{error} for {bytes(data)}")
    assert refused > 400


@pytest.mark.parametrize(("format", "crc"), [("ckpt", ""), ("safetensors", "1"), ("safetensors", "9" * 5000)], ids=len)
def test_a_well_formed_file_that_lies_loads_or_is_refused(format, crc, tmp_path):
    """Changing bytes seldom gets past the parsers, so these files have sound structure and unsound contents."""
    shapes = [[], [0], [2], [-1], [-1, -2], [1] * 70, [0, 2**62, 2**62], [2**32, 2**32], [0, 2**63 - 1], [2**61]]
    dtypes = {"ckpt": ["Float32", "Bool", "BFloat16", "Int64", "str", "", "Complex64"]}
    dtypes["safetensors"] = ["F32", "BOOL", "BF16", "I64", "F8_E4M3", "C64"]
    path = tmp_path / f"x.{format}"
    for shape, dtype, size in itertools.product(shapes, dtypes[format], [0, 1, 2, 4, 8]):
        if format == "ckpt":
            message = ckpt_format._message_class()()
            tensor = message.values.add(name=b"a").tensor
            tensor.dims.extend(shape)
            tensor.dtype, tensor.data = dtype.encode(), b"\xfe" * size
            path.write_bytes(message.SerializeToString())
        else:
            entry = {"dtype": dtype, "shape": shape, "data_offsets": [0, size]}
            header = json.dumps({"a": entry, "__metadata__": {"crc_num": crc}}).encode()
            path.write_bytes(len(header).to_bytes(8, "little") + header + b"\xfe" * size)
        try:
            load_checkpoint(path, crc_check=format != "ckpt")
        except ValueError as error:
            assert "cannot be loaded" in str(error), (shape, dtype, size)  # noqa: PT017


@pytest.mark.parametrize(
    ("value", "strict", "fault"),
    [
        ([[5, 6, 7]], False, "shape"),
        ([5, 6], False, "shape"),
        ([[5.0, 6.0]], False, "dtype"),
        (np.int32([[5, 6]]), True, "dtype"),
    ],
)
def test_a_value_that_does_not_fit_changes_nothing(net, value, strict, fault):
    with pytest.raises(RuntimeError, match=f"'b' has the {fault}"):
        load_param_into_net(net, {"a": Tensor([7.0, 8.0]), "b": Tensor(value)}, strict)
    assert (net.a.tolist(), net.b.tolist()) == ([1, 2], [[3, 4]])


def test_values_are_converted_and_copied(net):
    given = {"a": Parameter(np.float16([[7], [8]])), "b": np.int8([[5, 6]]), "note": "text"}
    assert load_param_into_net(net, given) == ([], ["note"])
    given["a"][0] = 0
    assert contents(net.parameters_dict()) == {"a": (ms.float32, (2,), [7, 8]), "b": (ms.int64, (1, 2), [[5, 6]])}


def test_parameters_can_swap_their_values():
    net = Holder(a=1.0, b=2.0)
    load_param_into_net(net, {"a": net.b, "b": net.a})
    assert (net.a.item(), net.b.item()) == (2.0, 1.0)
