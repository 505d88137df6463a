"""MindSpore's `.ckpt` files.

A file is one protobuf message with a repeated field of named tensors. A large tensor comes in slices, which follow each
other under one name. A CRC may come after the message. The values are parsed one at a time, since protobuf refuses a
message of more than 2 GiB.
"""

from __future__ import annotations

import functools
import itertools
import math
import os
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np

from msops import dtype as dtypes
from msops.train.contents import Entry, UnreadableError, check_crc, from_bfloat16

SLICE_BYTES = 64 << 20
_VALUE_FOLLOWS = b"\n"  # field 1, with a length
_CRC_FOLLOWS, _CRC_BYTES = b"crc_num", 10
_NAMES = {dtype: dtype.numpy.name.capitalize().replace("Uint", "UInt") for dtype in dtypes.ALL}
_DTYPES = {name: dtype.numpy.newbyteorder("<") for dtype, name in _NAMES.items()}
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive, such as torch or NumPy writes",
    b"\x80": "a pickle",
    b"\x93NUMPY": "a NumPy array",
    b"\x89HDF": "an HDF5 file",
    b"version h": "a Git LFS pointer to the real file",
    b"<": "a web page",
}


@functools.cache
def _message_class() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    field = descriptor_pb2.FieldDescriptorProto
    one, many = field.LABEL_OPTIONAL, field.LABEL_REPEATED
    messages = {
        "Tensor": [("dims", many, field.TYPE_INT64), ("dtype", one, field.TYPE_BYTES), ("data", one, field.TYPE_BYTES)],
        "Value": [("name", one, field.TYPE_BYTES), ("tensor", one, ".Tensor")],
        "Checkpoint": [("values", many, ".Value")],
    }
    schema = descriptor_pb2.FileDescriptorProto(name="checkpoint.proto")
    for message, fields in messages.items():
        described = schema.message_type.add(name=message)
        for number, (name, label, kind) in enumerate(fields, 1):
            typed = {"type": field.TYPE_MESSAGE, "type_name": kind} if isinstance(kind, str) else {"type": kind}
            described.field.add(name=name, number=number, label=label, **typed)
    pool = descriptor_pool.DescriptorPool()  # our own, so that it cannot clash with MindSpore's
    pool.Add(schema)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Checkpoint"))


def write(path: str, entries: Mapping[str, Entry], with_crc: bool) -> None:
    crc = 0
    with open(path, "wb") as file:
        for name, entry in entries.items():
            for part in _serialized(name, entry):
                crc = zlib.crc32(part, crc) if with_crc else 0
                file.write(part)
        if with_crc:
            file.write(_CRC_FOLLOWS + crc.to_bytes(_CRC_BYTES, "big"))


def _serialized(name: str, entry: Entry) -> Iterator[bytes]:
    if isinstance(entry, str):
        dims, dtype, slices = (0,), "str", iter([(entry or "\0").encode("utf-32-le")])
    else:
        dims, dtype = entry.shape, _NAMES[dtypes.of(entry.dtype.kind, entry.itemsize)]
        data = np.ascontiguousarray(entry, _DTYPES[dtype]).reshape(-1).view(np.uint8)
        slices = (data[start : start + SLICE_BYTES].tobytes() for start in range(0, data.size or 1, SLICE_BYTES))
    for content in slices:
        message = _message_class()()
        tensor = message.values.add(name=name.encode()).tensor
        tensor.dims.extend(dims)
        tensor.dtype, tensor.data = dtype.encode(), content
        yield message.SerializeToString()


def read(path: str, is_wanted: Callable[[str], bool], checks_crc: bool) -> Iterator[tuple[str, Entry]]:
    with open(path, "rb") as file:
        for name, values in itertools.groupby(_values(file, checks_crc), lambda value: _text(value.name)):
            if not name:
                raise UnreadableError("it is damaged, or no checkpoint: a value has no name")
            if is_wanted(name):
                yield name, _entry(name, [value.tensor for value in values])


def _values(file: BinaryIO, checks_crc: bool) -> Iterator[Any]:
    from google.protobuf.message import DecodeError

    size, crc, stored_crc = os.fstat(file.fileno()).st_size, 0, None
    while (start := file.tell()) < size:
        head = file.read(len(_CRC_FOLLOWS) + _CRC_BYTES + 1)
        if head.startswith(_CRC_FOLLOWS) and len(head) == len(_CRC_FOLLOWS) + _CRC_BYTES:
            stored_crc = int.from_bytes(head[-_CRC_BYTES:], "big")
            break
        if not head.startswith(_VALUE_FOLLOWS):
            raise UnreadableError(_diagnosis(head, start))
        if (length := _record_length(head)) > size - start:
            raise UnreadableError(f"it is truncated: the value at byte {start} goes past the end, at byte {size}")
        file.seek(start)
        record = file.read(length)
        crc = zlib.crc32(record, crc) if checks_crc else 0
        try:
            (value,) = _message_class().FromString(record).values
        except DecodeError:
            raise UnreadableError(f"it is damaged, or no checkpoint: the value at byte {start} is malformed") from None
        yield value
    if checks_crc:
        check_crc(stored_crc, crc)


def _record_length(head: bytes) -> int:
    """The bytes that a value takes, with its marker and its length, which has seven bits in each byte."""
    length = 0
    for place, byte in enumerate(head[1:]):
        length |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return 2 + place + length
    return 1 << 64


def _diagnosis(head: bytes, start: int) -> str:
    if start:
        is_cut = _CRC_FOLLOWS.startswith(head[: len(_CRC_FOLLOWS)])
        return "it is truncated, in its CRC" if is_cut else f"it is damaged at byte {start}"
    if head[8:10] == b'{"':
        return "it is a safetensors file, so give format='safetensors'"
    known = [what for magic, what in _OTHER_FORMATS.items() if head.startswith(magic)]
    return (
        f"it is {known[0]}, not a MindSpore checkpoint" if known else "it is no MindSpore checkpoint, or is encrypted"
    )


def _text(data: bytes, encoding: str = "utf-8") -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        raise UnreadableError(f"it is damaged: {data[:40]!r} should be text") from None


def _entry(name: str, slices: list[Any]) -> Entry:
    dtype, shape = _text(slices[0].dtype), tuple(slices[0].dims)
    if any([(part.dtype, tuple(part.dims)) != (slices[0].dtype, shape) for part in slices]):
        raise UnreadableError(f"it is damaged: the slices of '{name}' differ in their shape or dtype")
    data = b"".join([part.data for part in slices])
    if dtype == "str":
        return _text(data, "utf-32-le").rstrip("\0")
    if dtype not in _DTYPES and dtype != "BFloat16":
        kind = f"has the dtype {dtype!r}" if dtype else "is no dense tensor"
        raise UnreadableError(f"'{name}' {kind}, which msops lacks; 'choice_func' can leave it out")
    shape = () if shape == (0,) and data else shape  # older versions wrote a scalar so
    expected = math.prod(shape) * (_DTYPES[dtype].itemsize if dtype in _DTYPES else 2)
    if min(shape, default=0) < 0 or expected != len(data):
        raise UnreadableError(
            f"it is truncated or damaged: '{name}', a {dtype} tensor of shape {shape}, has {len(data)} bytes"
        )
    flat = np.frombuffer(data, _DTYPES[dtype]) if dtype in _DTYPES else from_bfloat16(data)
    try:
        return flat.reshape(shape)
    except ValueError:
        raise UnreadableError(f"it is damaged: '{name}' has the impossible shape {shape}") from None
