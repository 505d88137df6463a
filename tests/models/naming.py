"""The names and the order of Parameters, in seeded random nests of Cells and containers."""

import copy
import functools
import random
from collections import OrderedDict

import numpy as np
from mindspore import Parameter, ParameterTuple, Tensor, nn


def _parameter(name=None):
    return Parameter(Tensor(np.zeros(1, np.float32)), name=name)


class Node(nn.Cell):
    def construct(self, x):
        return x

    def extend_repr(self):
        return getattr(self, "settings", "")


def _node(rng, depth):
    node = Node(auto_prefix=rng.random() < 0.75)
    node.settings = rng.choice(["", "", "size=1", "size=1\nrate=2"])
    for name in rng.sample(["a", "b", "c", "d", "e"], rng.randint(1, 4)):
        kind = rng.choice(["unnamed", "named", "tuple", "list", "inserted", "shared"] + ["cell"] * 3 * depth)
        if kind in ("unnamed", "named"):
            setattr(node, name, _parameter(f"own_{name}" if kind == "named" else None))
        elif kind == "tuple":
            setattr(node, name, ParameterTuple([_parameter(f"{name}_0"), _parameter()]))
        elif kind == "list":
            setattr(node, name, [_parameter(f"{name}_0"), _parameter(f"{name}_1")])
        elif kind == "inserted":
            node.insert_child_to_cell(name, _node(rng, 0)) if depth else node.insert_param_to_cell(name, _parameter())
        elif kind == "shared":
            setattr(node, name, rng.choice([*node.cells(), *node.get_parameters(), None]))
        else:
            setattr(node, name, _cell(rng, depth - 1))
            _edit(rng, getattr(node, name))
    return node


def _cell(rng, depth):
    kind, count = rng.choice(["node", "node", "sequence", "arguments", "named", "list", "dict"]), rng.randint(0, 3)
    if kind == "node":
        return _node(rng, depth)
    if kind == "dict":
        return nn.CellDict({f"key{i}": _node(rng, depth) for i in range(count)})
    cells = [_node(rng, 0) if not depth or kind == "list" else _cell(rng, depth - 1) for _ in range(count)]
    if kind == "list":
        return nn.CellList(cells, auto_prefix=rng.random() < 0.8)
    if kind == "named":
        return nn.SequentialCell(OrderedDict((f"part{i}", cell) for i, cell in enumerate(cells)))
    return nn.SequentialCell(cells) if kind == "sequence" else nn.SequentialCell(*cells)


def _leaf():
    node = Node()
    node.weight = _parameter()
    return node


def _edit(rng, cell):
    """Change a container that already has a parent."""
    for _ in range(rng.randint(0, 2)):
        action = rng.choice(["append", "replace", "delete", "insert"])
        if isinstance(cell, nn.CellDict):
            cell[f"key{rng.randint(0, 4)}"] = _leaf()
        elif not isinstance(cell, nn.CellList | nn.SequentialCell):
            return
        elif action == "append" or not len(cell):
            cell.append(_leaf())
        elif action == "replace":
            cell[rng.randrange(len(cell))] = _leaf()
        elif action == "delete":
            del cell[rng.randrange(len(cell))]
        elif isinstance(cell, nn.CellList):
            cell.insert(rng.randrange(len(cell) + 1), _leaf())


def _names(net):
    return " ".join(f"{path}={parameter.name}" for path, parameter in net.parameters_and_names())


def nest(seed):
    net = _node(random.Random(seed), 2)
    seen = {"made": _names(net), "cells": " ".join(path for path, _ in net.cells_and_names()), "repr": repr(net)}
    seen["copy"] = _names(copy.deepcopy(net))
    net(Tensor(1.0))
    return seen | {"called": _names(net)}


CASES = {f"naming/{seed}": functools.partial(nest, seed) for seed in range(300)}
