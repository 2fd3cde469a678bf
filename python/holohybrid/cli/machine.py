"""holohybrid setup-julia, and holohybrid doctor"""

import sys

import holohybrid
from holohybrid.text import labelled


def setup_julia() -> None:
    """Install and precompile the Julia engine, once. This needs a network."""
    from holohybrid.engines.julia.setup import set_up

    print("Ready:", set_up(lambda line: print(line, file=sys.stderr, flush=True)).detail)


def doctor() -> None:
    """Say what is ready: GPU, Julia, threads."""
    print(labelled(holohybrid.doctor().items()))
