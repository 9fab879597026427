"""An interpreter that loads slow modules once and forks a warden for each sandbox.

Every sandbox inherits its memory, so it reads no request and knows no secret: it only passes on descriptors.
"""

import gc
import importlib
import os
import signal
import socket
import sys
import traceback

from worker.sandbox.warden import guard

MAX_DESCRIPTORS = 8


def serve(control: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        message, descriptors, _, _ = socket.recv_fds(control, 1, MAX_DESCRIPTORS)
        if not message:
            return
        if os.fork() == 0:
            control.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            try:
                guard(socket.socket(fileno=descriptors[0]), descriptors[1:])
            except ConnectionError:
                pass
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)


if __name__ == "__main__":
    gc.disable()  # Collecting would be a tenth of the imports' time.
    for module in sys.argv[2:]:
        importlib.import_module(module)
    gc.freeze()
    gc.enable()
    serve(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)
