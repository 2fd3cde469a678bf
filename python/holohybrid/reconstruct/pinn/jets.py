"""Jets: tensors whose first axis holds a function's values and its first derivative."""

import torch
from torch import Tensor


def constant(value: Tensor) -> Tensor:
    return torch.stack([value, torch.zeros_like(value)])


def variable(value: Tensor) -> Tensor:
    return torch.stack([value, torch.ones_like(value)])


def exp(a: Tensor) -> Tensor:
    value = a[0].exp()
    return torch.stack([value, value * a[1]])


def product(a: Tensor, b: Tensor, axis: int = 0) -> Tensor:
    """Leibniz's rule, for jets along `axis`."""
    (f, df), (g, dg) = a.unbind(axis), b.unbind(axis)
    return torch.stack([f * g, torch.addcmul(df * g, f, dg)], dim=axis)
