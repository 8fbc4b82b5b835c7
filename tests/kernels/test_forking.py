"""A forked kernel is as good as a new one, and none outlives the tests."""

import os
import sys
from contextlib import ExitStack
from select import select

import nbval.kernel
import pytest

from tests.kernels.forking import Server

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="kernels are forked only on Linux")


@pytest.fixture
def server(monkeypatch):
    server = Server(["ipykernel.kernelapp", "colorsys"])
    monkeypatch.setattr(nbval.kernel, "KernelManager", server.manager)
    yield server
    server.close()


@pytest.fixture
def start(server, tmp_path):
    with ExitStack() as stack:

        def start():
            kernel = nbval.kernel.RunningKernel(nbval.kernel.CURRENT_ENV_KERNEL_NAME, str(tmp_path))
            stack.callback(kernel.stop)
            return kernel

        yield start


def failure(kernel, cell):
    return kernel.kc.execute(cell, reply=True, timeout=60)["content"].get("ename")


def test_each_kernel_starts_afresh_in_its_notebooks_folder(start, tmp_path):
    (tmp_path / "beside.py").touch()
    first = start()
    assert failure(first, "import sys, beside; sys.modules['colorsys'].left = 1") is None
    second = start()
    assert failure(second, "import sys; sys.modules['colorsys'].left") == "AttributeError"
    assert failure(second, "sys.modules['encoder_lib']") == "KeyError"
    assert failure(second, "import subprocess; subprocess.check_call('false')") == (
        "CalledProcessError"
    )


def test_a_cell_that_never_ends_can_be_interrupted(start):
    kernel = start()
    kernel.execute_cell_input("print('begun', flush=True)\nwhile True: pass")
    while kernel.get_message("iopub", timeout=60)["msg_type"] != "stream":
        pass
    kernel.interrupt()
    assert kernel.get_message("shell", timeout=60)["content"]["ename"] == "KeyboardInterrupt"


def test_a_kernel_that_is_stopped_is_gone(server, tmp_path):
    kernel = nbval.kernel.RunningKernel(nbval.kernel.CURRENT_ENV_KERNEL_NAME, str(tmp_path))
    pid = kernel.km.provisioner.pid
    assert kernel.is_alive()
    kernel.stop()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_a_kernel_ends_with_its_server(server, start):
    with open(os.pidfd_open(start().km.provisioner.pid), "rb") as ending:
        server.close()
        assert select([ending], [], [], 60)[0]


def test_a_server_that_could_not_import_says_so(capfd, tmp_path):
    server = Server(["no_such_package"])
    with pytest.raises(RuntimeError, match="has ended"):
        server.fork("kernel.json", tmp_path)
    server.close()
    assert "no_such_package" in capfd.readouterr().err
