"""The inside of one library's process. torch's writes the weights to a folder, from which all of them load."""

from __future__ import annotations

import itertools
import os
import sys
import time
import warnings
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..inputs import Array
from ..libraries import Call
from ..timing import median_seconds, wait_until_quiet
from .cases import DIGITS, ENCODER, LEARNING_RATE, PERCEPTRON, PERCEPTRON_WIDTHS, RESNET, SIX, Case

#: The network or its training step, and how arrays become its inputs
Runner = tuple[Callable[..., Any], Callable[[Array], Any]]


def _of_cells(library: str, case: Case, stem: str) -> Runner:
    ms = import_module(library)
    nn = ms.nn
    if library == "mindspore":
        vars(sys.modules["msops"]).update(Tensor=ms.Tensor, nn=nn, ops=ms.ops)
        ms.set_context(mode=ms.GRAPH_MODE, device_target="CPU")
    from msops.examples import networks

    def chain(layers: Any) -> list[Any]:
        return [part for layer in layers for part in (layer, nn.ReLU())]

    makers: dict[str, Callable[[], Any]] = {
        ENCODER: networks.MiniLM,
        RESNET: networks.ResNet18,
        SIX: lambda: nn.SequentialCell(chain(nn.Conv2d(64, 64, 3, has_bias=True) for _ in range(6))),
        PERCEPTRON: lambda: nn.SequentialCell(
            chain(itertools.starmap(nn.Dense, itertools.pairwise(PERCEPTRON_WIDTHS)))[:-1]
        ),
        DIGITS: networks.digits_network,
    }
    net, names = makers[case.network](), networks.MINILM_NAMES | networks.RESNET_NAMES
    ms.load_param_into_net(
        net, networks.renamed(ms.load_checkpoint(f"{stem}.safetensors", format="safetensors"), names)
    )
    if case.is_training:
        optimizer = nn.Adam(net.trainable_params(), LEARNING_RATE)
        net = nn.TrainOneStepCell(nn.WithLossCell(net, nn.CrossEntropyLoss()), optimizer)
    net.set_train(case.is_training)
    narrows = case.is_training  # MindSpore's loss wants int32 labels
    return lambda *inputs: net(*inputs).asnumpy(), lambda x: ms.Tensor(x, ms.int32 if narrows and x.ndim == 1 else None)


def _of_torch(case: Case, stem: str) -> Runner:
    import torch
    from safetensors.torch import load_file

    from .in_torch import build

    net = build(case.network).train(case.is_training)
    net.load_state_dict(load_file(f"{stem}.safetensors"))
    if not case.is_training:
        return torch.inference_mode()(net), torch.from_numpy
    optimizer = torch.optim.Adam(net.parameters(), LEARNING_RATE, fused=True)

    def step(x: Any, labels: Any) -> Any:
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(net(x), labels)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step, torch.from_numpy


def _of_onnxruntime(stem: str) -> Runner:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(f"{stem}.onnx", options)
    names = [given.name for given in session.get_inputs()]
    return lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))[0], np.asarray


class NetworkWorker:
    def __init__(self, library: str) -> None:
        self._library = library

    def export(self, case: Case, stem: str) -> None:
        import torch
        from safetensors.torch import save_file

        from .in_torch import build

        net = build(case.network).eval()
        save_file(net.state_dict(), f"{stem}.safetensors")
        if not case.is_training:
            inputs = tuple(map(torch.from_numpy, case.inputs()[0]))
            names = [f"input{number}" for number in range(len(inputs))]
            axes = {name: {1: "length"} for name in names} if len(case.lengths) > 1 else None
            with warnings.catch_warnings(action="ignore"):
                torch.onnx.export(net, inputs, f"{stem}.onnx", input_names=names, dynamic_axes=axes, dynamo=False)

    def prepare(self, case: Case, stem: str) -> tuple[float, Array]:
        """When the first result was there, by the wall clock; and the last of a few calls."""
        if self._library == "onnxruntime":
            run, convert = _of_onnxruntime(stem)
        else:
            run, convert = _of_torch(case, stem) if self._library == "torch" else _of_cells(self._library, case, stem)
        inputs = [tuple(map(convert, arrays)) for arrays in case.inputs()]
        run(*inputs[0])
        first_result_at = time.time()
        self._call = Call(lambda: [run(*each) for each in inputs], (), None, repeats=len(inputs))
        result = np.asarray([self._call.function() for _ in range(4 if case.is_training else 1)][-1][-1])
        wait_until_quiet()
        return first_result_at, result

    def time_round(self) -> float:
        seconds = median_seconds(self._call, 0.2)
        wait_until_quiet()
        return seconds

    def peak_bytes(self) -> int:
        """Of resident memory. `ru_maxrss` would count the parent's too."""
        status = Path("/proc/self/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) << 10
