"""Optimizers."""

from msops.nn.optim.adam import Adam, AdamWeightDecay
from msops.nn.optim.optimizer import Optimizer
from msops.nn.optim.rmsprop import RMSProp
from msops.nn.optim.sgd import SGD, Momentum

__all__ = ["SGD", "Adam", "AdamWeightDecay", "Momentum", "Optimizer", "RMSProp"]
