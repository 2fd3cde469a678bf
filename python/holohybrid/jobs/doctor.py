"""What is ready on this machine."""

import holohybrid
from holohybrid.engines import builtin
from holohybrid.engines.julia import setup


def doctor() -> dict[str, str]:
    """A line each for the package, the GPU, the threads, Julia and the engine in use."""
    import torch

    from holohybrid.reconstruct.pinn import devices

    julia, device = setup.status(), devices.choose("auto")
    threads = f"{torch.get_num_threads()} for torch"
    return {
        "holohybrid": f"{holohybrid.__version__}, with torch {torch.__version__}",
        "GPU": devices.describe(device) if device.type == "cuda" else "none; the CPU is used",
        "threads": threads + (f", {julia.threads} for Julia" if julia.ready else ""),
        "Julia": julia.detail,
        "default engine": "julia" if julia.ready else builtin.describe(),
    }
