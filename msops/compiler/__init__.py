"""From a graph to a plan. Operators lower themselves to terms, so nothing here knows an operator or a Tensor.

`planner` drives the steps: `terms` -> `fusion` into regions -> `schedule` of each region as a tiled `loop`.
"""
