"""holohybrid setup-julia, and holohybrid doctor"""

import sys

import holohybrid


def setup_julia() -> None:
    """Install and precompile the Julia engine, once. This needs a network."""
    from holohybrid.engines.julia.setup import set_up

    print("Ready:", set_up(lambda line: print(line, file=sys.stderr, flush=True)).detail)


def doctor() -> None:
    """Say what is ready: GPU, Julia, threads."""
    for name, state in holohybrid.doctor().items():
        print(f"{name:<16}{state}")
