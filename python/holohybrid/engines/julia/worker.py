"""The program that hosts Julia through juliacall, and the frames that it is spoken to in.

It runs as a process of its own, and imports nothing but juliacall. In the caller's process, Julia's
threads would need the signal handlers, and so take Ctrl-C from Python; its OpenSSL, C++ and LLVM
libraries could clash with those of torch or Numba; and a long solve could not be stopped.
"""

import ctypes
import os
import queue
import struct
import sys
import threading
from typing import IO

_LENGTH = struct.Struct("Q")
_LOAD = b"try import HoloDirect catch error; showerror(stderr, error); println(stderr) end"


def send(stream: IO[bytes], frame: bytes) -> None:
    stream.write(_LENGTH.pack(len(frame)) + frame)
    stream.flush()


def receive(stream: IO[bytes]) -> bytes:
    if len(header := stream.read(_LENGTH.size)) == _LENGTH.size:
        (length,) = _LENGTH.unpack(header)
        if len(frame := stream.read(length)) == length:
            return frame
    raise EOFError


def _listen(stream: IO[bytes], requests: queue.SimpleQueue[tuple[str, bytes]]) -> None:
    try:
        while True:
            requests.put((receive(stream).decode(), receive(stream)))
    except EOFError:  # the caller is gone, perhaps in the middle of a solve
        os._exit(0)


def main() -> None:
    # Julia takes over the standard streams, so the frames go through copies of them.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    requests: queue.SimpleQueue[tuple[str, bytes]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()

    from juliacall import Main

    # Main.seval would spend two seconds compiling itself: the compiled form comes with HoloDirect.
    ctypes.PyDLL(os.environ["PYTHON_JULIACALL_LIB"]).jl_eval_string(_LOAD)
    answer = Main.HoloDirect.Bridge.answer
    while True:
        send(outgoing, bytes(memoryview(answer._jl_call_nogil(*requests.get()))))


if __name__ == "__main__":
    try:
        main()
    except Exception as error:
        print(f"Julia: {error}", file=sys.stderr, flush=True)
        os._exit(1)
