"""Import some packages once, then fork a kernel for each request. `forking.py` runs this file."""

import gc
import os
import signal
import sys
from importlib import import_module
from multiprocessing.connection import Connection


def become_a_kernel(requests, connection_file, folder):
    """Set up as nbval sets up a new process: in its own session, with its stderr thrown away."""
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    requests.send(os.getpid())
    requests.close()
    os.chdir(folder)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    sys.argv[1:] = ["-f", connection_file]
    import_module("ipykernel.kernelapp").launch_new_instance()


def serve(requests, modules):
    # Both are read on import. A kernel ends when this process does, and draws inline.
    os.environ["JPY_PARENT_PID"] = str(os.getpid())
    os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")
    for name in modules:
        import_module(name)
    gc.freeze()  # or each kernel's first collection would copy every page
    signal.signal(signal.SIGCHLD, lambda *_: os.waitpid(-1, os.WNOHANG))
    while True:
        try:
            request = requests.recv()
        except EOFError:
            return
        if os.fork() == 0:
            return become_a_kernel(requests, *request)


if __name__ == "__main__":
    del sys.path[0]  # this folder; -P would keep IPython from adding the notebook's too
    serve(Connection(int(sys.argv[1])), sys.argv[2:])
