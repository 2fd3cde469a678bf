"""Where the networks run. Both recipes use one code path on the CPU and on CUDA."""

from collections.abc import Callable

import torch

from holohybrid.errors import InputError

WARM_UP_STEPS = 3
LARGEST_BATCH = 25  # runs


def choose(name: str) -> torch.device:
    """The device for "auto", "cpu" or "cuda"."""
    if name != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise InputError("PyTorch finds no CUDA GPU here; use --device cpu or --device auto")
    return torch.device("cpu")


def batch_size(device: torch.device) -> int:
    """How many seeds train at once. One is enough to keep a CPU busy."""
    return LARGEST_BATCH if device.type == "cuda" else 1


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return f"cuda ({torch.cuda.get_device_name(device)})"
    return f"cpu ({torch.get_num_threads()} threads)"


def replayable(step: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """`step`, or on CUDA a graph of it, which launches its few hundred small kernels at once.

    `step` must keep its state in tensors that it updates in place. Each call makes exactly one
    step: the warm-up runs that capture needs are the first real ones.
    """
    if device.type != "cuda":
        return step
    graph, side_stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    calls = 0

    def replay() -> None:
        nonlocal calls
        calls += 1
        if calls <= WARM_UP_STEPS:
            side_stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side_stream):
                step()
            torch.cuda.current_stream().wait_stream(side_stream)
            return
        if calls == WARM_UP_STEPS + 1:
            with torch.cuda.graph(graph):  # records the kernels, and runs none of them
                step()
        graph.replay()

    return replay
