"""GatherD, KthValue, IndexFill, BitwiseOr and Cosh in one Cell."""

import numpy as np

import msops.context as context
import msops.nn as nn
from msops import Tensor
from msops.ops import operations as P


class FiveOperators(nn.Cell):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.dim = dim
        self.bitwise_or, self.gather, self.cosh = P.BitwiseOr(), P.GatherD(), P.Cosh()
        self.index_fill, self.kthvalue = P.IndexFill(), P.KthValue()

    def construct(self, x: Tensor, index: Tensor) -> dict[str, object]:
        odd = self.bitwise_or(index, 1)
        picked = self.gather(x, self.dim, odd)
        curved = self.cosh(picked)
        filled = self.index_fill(curved, self.dim, [0], -1.0)
        median, _ = self.kthvalue(filled, 2, self.dim)
        return {"BitwiseOr": odd, "GatherD": picked, "Cosh": curved, "IndexFill": filled, "KthValue": median}


def main() -> None:
    context.set_context(mode=context.GRAPH_MODE, device_target="CPU")
    x = Tensor(np.arange(8, dtype=np.float32).reshape(2, 4) / 4)
    for name, result in FiveOperators(dim=1)(x, Tensor([[0, 2, 1], [3, 0, 2]])).items():
        print(f"{name}:\n{result}")


if __name__ == "__main__":
    main()
