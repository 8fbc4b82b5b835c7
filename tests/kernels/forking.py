"""A pytest plugin: nbval's kernels are forked from a process that has done the slow imports.

Each notebook still has a process of its own, which has imported nothing of ours.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from multiprocessing import Pipe
from pathlib import Path

import nbval.kernel
from jupyter_client import KernelManager
from jupyter_client.provisioning import LocalProvisioner

PRELOADED = (
    "ipykernel.kernelapp",
    "ipykernel.debugger",
    "torch._dynamo",
    "sympy.tensor.tensor",
    "jaxtyping",
    "matplotlib.figure",
    "matplotlib.backends.backend_agg",
    "huggingface_hub.file_download",
    "transformers.models.bert.modeling_bert",
    "transformers.models.detr.modeling_detr",
)


def can_fork():
    """Windows cannot, and neither macOS's libraries nor a GPU's driver survive it."""
    import torch

    return sys.platform == "linux" and not torch.accelerator.is_available()


class Server:
    """It ends, and so do its kernels, when `requests` is closed or this process dies."""

    def __init__(self, modules):
        self.requests, theirs = Pipe()
        script = Path(__file__).with_name("server.py")
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, script, str(theirs.fileno()), *modules],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )

    def fork(self, connection_file, folder):
        try:
            self.requests.send((connection_file, folder))
            return self.requests.recv()
        except (EOFError, ConnectionError) as error:
            raise RuntimeError("the process that forks kernels has ended; see stderr") from error

    def close(self):
        self.requests.close()
        self.process.wait()

    def manager(self, **options):
        manager = KernelManager(**options)
        manager.provisioner = Forked(parent=manager, kernel_spec=manager.kernel_spec)
        manager.provisioner.server = self
        return manager


class Forked(LocalProvisioner):
    """The kernel is no child of ours, so there is no `Popen` to ask about it."""

    @property
    def has_process(self):
        return self.pid is not None

    async def launch_kernel(self, cmd, cwd, **_):
        self.pid = self.server.fork(self.parent.connection_file, cwd)
        return self.connection_info

    async def poll(self):
        return None if Path(f"/proc/{self.pid}").exists() else 0

    async def wait(self):
        self.pid = None  # the manager calls this once `poll` has seen the end

    async def send_signal(self, signum):
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signum)

    async def kill(self, restart=False):
        await self.send_signal(signal.SIGKILL)


def pytest_configure(config):
    @cache
    def managers():
        if not can_fork():
            return KernelManager
        server = Server(PRELOADED)
        config.add_cleanup(server.close)
        return server.manager

    nbval.kernel.KernelManager = lambda **options: managers()(**options)
