"""A network with its loss, and one step of training."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from msops.dtype import float32
from msops.errors import complaint
from msops.nn.cell import Cell
from msops.nn.optim.optimizer import Optimizer
from msops.ops import checks
from msops.ops.arguments import as_tensor
from msops.ops.gradients import ONES, GradOperation, differentiate
from msops.ops.tensor import Tensor


class WithLossCell(Cell):
    """`loss_fn(backbone(data), label)`."""

    def __init__(self, backbone: Callable[..., Any], loss_fn: Callable[..., Any]) -> None:
        super().__init__(auto_prefix=False)
        self._backbone, self._loss_fn = backbone, loss_fn

    def construct(self, data: Any, label: Any) -> Any:
        return self._loss_fn(self._backbone(data), label)

    @property
    def backbone_network(self) -> Any:
        return self._backbone


class WithEvalCell(Cell):
    """Gives the loss, the network's output and the label. With `add_cast_fp32`, the loss is of float32 values."""

    def __init__(self, network: Callable[..., Any], loss_fn: Callable[..., Any], add_cast_fp32: bool = False) -> None:
        super().__init__(auto_prefix=False)
        self._network, self._loss_fn = network, loss_fn
        self.add_cast_fp32 = checks.flag(self.cls_name, "add_cast_fp32", add_cast_fp32)

    def construct(self, data: Any, label: Tensor) -> tuple[Any, Any, Tensor]:
        outputs = self._network(data)
        if self.add_cast_fp32:
            outputs, label = as_tensor(self.cls_name, "outputs", outputs), as_tensor(self.cls_name, "label", label)
            outputs, label = outputs.astype(float32), label.astype(float32) if label.dtype.kind == "f" else label
        return self._loss_fn(outputs, label), outputs, label


class _Unreduced(Cell):
    """On one device there are no other gradients to average with."""

    def construct(self, gradients: Any) -> Any:
        return gradients


class TrainOneStepCell(Cell):
    """Runs a network that gives a loss, and updates the optimizer's Parameters. In graph mode all that is one plan.

    It returns the loss; with `return_grad`, also a dict of the gradients by name. `sens` scales the gradients.

    >>> class Square(nn.Cell):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.weight = msops.Parameter(Tensor(3.0))
    ...     def construct(self, target):
    ...         return (self.weight - target) ** 2
    >>> network = Square()
    >>> step = nn.TrainOneStepCell(network, nn.SGD(network.trainable_params(), 0.25))
    >>> [step(Tensor(1.0)).item() for _ in range(3)]
    [4.0, 1.0, 0.25]
    """

    # What subclasses read to find out about other devices
    reducer_flag = mean = False
    parallel_mode = "stand_alone"
    degree = 1

    def __init__(self, network: Cell, optimizer: Optimizer, sens: Any = None, return_grad: bool = False) -> None:
        super().__init__(auto_prefix=False)
        if sens is not None and sens == 0:
            raise ValueError(complaint(self.cls_name, "sens", "other than zero", sens))
        if not isinstance(network, Cell):
            raise TypeError(complaint(self.cls_name, "network", "a Cell", checks.describe(network)))
        if not (isinstance(optimizer, Cell) and hasattr(optimizer, "parameters")):  # a user's may be any Cell
            raise TypeError(complaint(self.cls_name, "optimizer", "an Optimizer", checks.describe(optimizer)))
        self.network = network
        self.network.set_grad()
        self.optimizer = optimizer
        self.weights = optimizer.parameters
        self.grad = GradOperation(get_by_list=True, sens_param=True)
        self.grad_no_sens = GradOperation(get_by_list=True)
        self.grad_reducer: Callable[[Any], Any] = _Unreduced()
        self.sense_flag, self.sens = sens is not None, 1.0 if sens is None else sens
        self.return_grad = return_grad
        self.weights_name = [weight.name for weight in self.weights]

    def construct(self, *inputs: Any) -> Any:
        sens = self.sens if self.sense_flag else ONES
        loss, _, gradients = differentiate(self.network, inputs, {}, (), self.weights, sens, False)
        gradients = self.grad_reducer(gradients)
        self.optimizer(gradients)
        return (loss, dict(zip(self.weights_name, gradients, strict=True))) if self.return_grad else loss
