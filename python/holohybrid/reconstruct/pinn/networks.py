"""Dense networks that carry one derivative forward, with a hand-written reverse pass.

What flows through a network is a *jet* of shape (networks, features, 2, points). Index 0 of the
third axis holds values, and index 1 their derivatives along one input direction (u for the solver
networks, phi for NN-V). One batched product a layer then gives the fields and their slopes, and
one reverse pass gives either the gradient of a loss or a Jacobian row for every point.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Protocol

import torch
from torch import Tensor

from holohybrid.arrays import Floats

# Takes the cotangent of a layer's output, which it may overwrite, and whether to keep the points
# apart. Gives the cotangent of the layer's input, and those of its parameters in blocks of shape
# (networks, parameters, points or 1).
Pullback = Callable[[Tensor, bool], tuple[Tensor, list[Tensor]]]


class Layer(Protocol):
    """Maps parameters (networks, size) and a jet, which it may overwrite, to a jet."""

    @property
    def size(self) -> int: ...

    def __call__(self, theta: Tensor, jet: Tensor, /) -> tuple[Tensor, Pullback]: ...


def _collect(per_point: Tensor, pointwise: bool) -> Tensor:
    return per_point.clone() if pointwise else per_point.sum(-1, keepdim=True)


@dataclass(frozen=True)
class Linear:
    """z = W h + b. The parameters are W, row by row, and then b."""

    inputs: int
    outputs: int

    @property
    def size(self) -> int:
        return (self.inputs + 1) * self.outputs

    def split(self, theta: Tensor) -> tuple[Tensor, Tensor]:
        """Views of W and b."""
        W, b = theta.tensor_split([-self.outputs], dim=1)
        return W.unflatten(1, (self.outputs, self.inputs)), b

    def __call__(self, theta: Tensor, h: Tensor) -> tuple[Tensor, Pullback]:
        W, b = self.split(theta)
        z = _product(W, h)
        z[:, :, 0] += b[..., None]

        def pullback(dz: Tensor, pointwise: bool) -> tuple[Tensor, list[Tensor]]:
            if pointwise:
                dW = dz[:, :, None, 0] * h[:, None, :, 0]
                dW.addcmul_(dz[:, :, None, 1], h[:, None, :, 1])
            else:
                dW = (dz.flatten(2) @ h.flatten(2).mT)[..., None]
            return _product(W.mT, dz), [dW.flatten(1, 2), _collect(dz[:, :, 0], pointwise)]

        return z, pullback


def _product(W: Tensor, jet: Tensor) -> Tensor:
    if W.shape[-1] == 1:  # an outer product, for which BLAS is slow
        return W[..., None] * jet
    return (W @ jet.flatten(2)).unflatten(2, (2, -1))


class Tanh:
    size = 0

    def __call__(self, theta: Tensor, jet: Tensor) -> tuple[Tensor, Pullback]:
        h, slope = jet.unbind(2)
        h.mul_(2).sigmoid_().mul_(2).sub_(1)  # tanh; several times faster than torch.tanh on a CPU
        _times_sech2(slope, h)

        def pullback(d: Tensor, pointwise: bool) -> tuple[Tensor, list[Tensor]]:
            dh, dslope = d.unbind(2)
            _times_sech2(dh, h).addcmul_(dslope * slope, h, value=-2)
            _times_sech2(dslope, h)
            return d, []

        return jet, pullback


def _times_sech2(x: Tensor, tanh: Tensor) -> Tensor:
    """x *= 1 - tanh², in one pass over memory."""
    torch.ops.aten.tanh_backward.grad_input(x, tanh, grad_input=x)
    return x


def _pull_through(d: Tensor, f1: Tensor, f2_slope: Tensor) -> Tensor:
    """Pull d back through (z, z') -> (f(z), f'(z) z'), given f'(z) and f''(z) z'."""
    d[:, :, 0].mul_(f1).addcmul_(d[:, :, 1], f2_slope)
    d[:, :, 1].mul_(f1)
    return d


class SiLU:
    size = 0

    def __call__(self, theta: Tensor, jet: Tensor) -> tuple[Tensor, Pullback]:
        z, slope = jet.unbind(2)
        s = z.sigmoid()
        rest = 1 - s
        h = z.mul_(s)
        f1 = torch.addcmul(s, h, rest)
        f2_slope = (s + f1).sub_(h * s).mul_(rest).mul_(slope)
        slope.mul_(f1)
        return jet, lambda d, pointwise: (_pull_through(d, f1, f2_slope), [])


@dataclass(frozen=True)
class Known:
    """A given function, with nothing to learn. `f(z, n)` is its n-th derivative."""

    f: Callable[[Floats, int], Floats]
    size = 0

    def __call__(self, theta: Tensor, jet: Tensor) -> tuple[Tensor, Pullback]:
        z, slope = jet.unbind(2)
        f0, f1, f2 = (jet.new_tensor(self.f(z.cpu().numpy(), n)) for n in range(3))
        return (
            torch.stack([f0, f1 * slope], dim=2),
            lambda d, pointwise: (_pull_through(d, f1, f2 * slope), [d[:, :0, 0]]),
        )


@dataclass(frozen=True)
class Localize:
    """Gaussian localization, z -> z exp(-((z - mu)/sigma)²). The parameters are the centres mu."""

    size: int
    sigma: float

    def __call__(self, mu: Tensor, jet: Tensor) -> tuple[Tensor, Pullback]:
        z, slope = jet.unbind(2)
        x = (z - mu[..., None]) / self.sigma
        x2 = x * x
        G = x2.clamp(max=200).neg_().exp_()  # the clamp keeps slow subnormal numbers out
        G1 = x * G * (-2 / self.sigma)
        G2 = (x2 - 0.5) * G * (4 / self.sigma**2)
        zG1 = z * G1
        f1 = G + zG1
        mixed = torch.addcmul(G1, z, G2).mul_(slope)  # -(d/dmu) f1 z'
        f2_slope = torch.addcmul(mixed, G1, slope)
        z.mul_(G)
        slope.mul_(f1)

        def pullback(d: Tensor, pointwise: bool) -> tuple[Tensor, list[Tensor]]:
            dmu = -_collect(torch.addcmul(d[:, :, 0] * zG1, d[:, :, 1], mixed), pointwise)
            return _pull_through(d, f1, f2_slope), [dmu]

        return jet, pullback


@dataclass(frozen=True)
class Stack:
    """Networks of one shape, with one output each, evaluated together."""

    layers: Sequence[Layer]

    @classmethod
    def dense(cls, widths: Sequence[int], activation: Layer, sigma: float | None = None) -> "Stack":
        """`widths` holds the inputs and the hidden layers; `sigma` localizes the first of those."""
        layers: list[Layer] = []
        for inputs, outputs in pairwise(widths):
            layers += [Linear(inputs, outputs), activation]
        if sigma is not None:
            layers.insert(1, Localize(widths[1], sigma))
        return cls([*layers, Linear(widths[-1], 1)])

    @property
    def size(self) -> int:
        return sum(layer.size for layer in self.layers)

    def split(self, theta: Tensor) -> Sequence[Tensor]:
        """Views of each layer's parameters."""
        return theta.split([layer.size for layer in self.layers], dim=1)

    def random(self, count: int, generator: torch.Generator) -> Tensor:
        """PyTorch's default initial weights for `count` networks; centres even on [0, 2]."""
        theta = torch.empty(count, self.size, dtype=torch.float64, device=generator.device)
        for layer, part in zip(self.layers, self.split(theta), strict=True):
            if isinstance(layer, Linear):
                part.uniform_(-(layer.inputs**-0.5), layer.inputs**-0.5, generator=generator)
            else:
                part[:] = torch.linspace(0, 2, layer.size, dtype=part.dtype, device=part.device)
        return theta

    def embed(self, theta: Tensor, narrower: "Stack", weights: Tensor) -> None:
        """Overwrite `theta` so that it computes what `narrower` does; the other units lie idle."""
        for layer, part, old_layer, old_part in zip(
            self.layers, self.split(theta), narrower.layers, narrower.split(weights), strict=True
        ):
            if isinstance(layer, Linear) and isinstance(old_layer, Linear):
                (W, b), (old_W, old_b) = layer.split(part), old_layer.split(old_part)
                W[:, : old_layer.outputs] = 0
                W[:, : old_layer.outputs, : old_layer.inputs] = old_W
                b[:, : old_layer.outputs] = old_b

    def run(self, theta: Tensor, jet: Tensor) -> tuple[Tensor, list[Pullback]]:
        """The outputs, of shape (networks, 2, points), and the tape for `pull`."""
        tape = []
        for layer, part in zip(self.layers, self.split(theta), strict=True):
            jet, pullback = layer(part, jet)
            tape.append(pullback)
        return jet[:, 0], tape

    def __call__(self, theta: Tensor, jet: Tensor) -> Tensor:
        """The outputs of `run`, as a node of torch's autograd."""
        outputs: Tensor = _Node.apply(self, theta, jet)  # type: ignore[no-untyped-call]
        return outputs


def pull(tape: list[Pullback], cotangent: Tensor, pointwise: bool) -> tuple[Tensor, Tensor]:
    """The cotangents of the input jet and of the parameters, (networks, size, points or 1)."""
    d = cotangent[:, None]
    blocks: list[Tensor] = []
    for pullback in reversed(tape):
        d, found = pullback(d, pointwise)
        blocks[:0] = found
    return d, torch.cat(blocks, dim=1)


class _Node(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, stack: Stack, theta: Tensor, jet: Tensor) -> Tensor:
        outputs, ctx.tape = stack.run(theta, jet)
        return outputs.clone()

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor) -> tuple[None, Tensor, Tensor]:
        d_jet, d_theta = pull(ctx.tape, cotangents[0], pointwise=False)
        return None, d_theta[..., 0], d_jet
