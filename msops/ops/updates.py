"""An optimizer's update of many Parameters and their state, as one recorded operator."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from string import Formatter
from typing import TYPE_CHECKING, Any

from msops.compiler.terms import Alias, Lowering, Term, compute, copy
from msops.dtype import Type, float32, float64
from msops.errors import complaint
from msops.graph.types import TensorType, result_type, tensor_type
from msops.ops import checks
from msops.ops.applying import apply
from msops.ops.primitive import Primitive
from msops.ops.state_ops import protect, store

if TYPE_CHECKING:
    from msops.ops.tensor import Tensor


class UpdateRule:
    """Statements like `m = {m} * {momentum} + {g}`, in the language of kernels' formulas, which run in turn.

    They read the `settings`, which are single numbers, the gradient `g`, and the `variables`, which they also change.
    """

    def __init__(self, name: str, variables: str, settings: str, *statements: str) -> None:
        self.name, self.variables, self.settings = name, variables.split(), settings.split()
        self.statements: list[tuple[str, str, list[str]]] = []  # the target, the formula, and its operands
        for statement in statements:
            target, formula = statement.split(" = ", 1)
            names = [*{field: None for _, field, _, _ in Formatter().parse(formula) if field}]
            self.statements.append((target, formula.format(**{x: f"{{{i}}}" for i, x in enumerate(names)}), names))

    def __repr__(self) -> str:
        return self.name

    def split(self, operands: Sequence[Any]) -> tuple[Sequence[Any], list[Sequence[Any]]]:
        """The settings; and for each Parameter, its variables and then its gradient."""
        start, width = len(self.settings), len(self.variables) + 1
        return operands[:start], [operands[at : at + width] for at in range(start, len(operands), width)]


class Update(Primitive):
    """The new values of all variables. The attribute is the rule."""

    backward = None

    @staticmethod
    def infer(rule: UpdateRule, *types: TensorType) -> tuple[TensorType, ...]:
        settings, groups = rule.split(types)
        for name, setting in zip(rule.settings, settings, strict=True):
            if setting.size != 1:
                raise ValueError(complaint(rule.name, name, "one number", f"a Tensor of shape {setting.shape}"))
        for parameter, *state, gradient in groups:
            if parameter.dtype.kind != "f":
                raise TypeError(complaint(rule.name, "params", "of a floating type", parameter.dtype))
            checks.tensor(rule.name, "gradients", gradient)
            for role, x in [("gradients", gradient), *[("state", x) for x in state]]:
                if x.shape != parameter.shape:
                    raise ValueError(
                        complaint(rule.name, role, f"of the Parameter's shape, {parameter.shape}", x.shape)
                    )
        return tuple([result_type(x.dtype, x.shape, [x]) for group in groups for x in group[:-1]])

    @staticmethod
    def lower(at: Lowering, *operands: Term) -> tuple[Term, ...]:
        rule: UpdateRule = at.attrs
        settings, groups = rule.split(operands)
        numbers = [Alias(tensor_type(x.type.dtype, ()), x) if x.type.shape else x for x in settings]
        known: dict[tuple[Any, ...], Term] = {}  # so that what follows from the settings alone is computed once
        results = []
        for group in groups:
            own = group[0].type
            dtype: Type = float64 if own.dtype is float64 else float32  # float16 would round an epsilon to zero
            terms = dict(zip([*rule.settings, *rule.variables, "g"], [*numbers, *group], strict=True))
            for target, formula, names in rule.statements:
                read = [terms[name] for name in names]
                type = result_type(dtype, own.shape if any([x.type.shape for x in read]) else (), [own])
                if (key := (formula, dtype, *read)) not in known:
                    known[key] = compute(type, formula, read, dtype, cost=0.1 if "sqrt" in formula else 0.03)
                terms[target] = known[key]
            results += [terms[name] for name in rule.variables]
        types = [value.type for value in at.node.results]
        return tuple([x if x.type is type else copy(type, x) for x, type in zip(results, types, strict=True)])


def update(rule: UpdateRule, settings: Sequence[Any], groups: Sequence[Sequence[Tensor]]) -> None:
    """Apply a rule to each group, which has the rule's variables and then a gradient. The variables are Parameters."""
    variables = [variable for group in groups for variable in group[:-1]]
    protect(*variables)
    store(rule.name, variables, apply(Update, rule, *settings, *itertools.chain.from_iterable(groups)))
