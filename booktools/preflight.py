"""What `make` says before it installs: the size of the download, or why the pins cannot resolve.

It runs before anything is installed, on a Python that may be old. The figures are those of
docs/install.md.
"""

import platform
import sys

OLDEST, NEWEST = (3, 11), (3, 14)
#: The download from PyPI, in gigabytes.
SIZES = {
    ("Linux", "x86_64"): 3.2,
    ("Linux", "aarch64"): 3.3,
    ("Darwin", "arm64"): 0.5,
    ("Windows", "AMD64"): 0.5,
}
LINUX_WITHOUT_CUDA = 0.6


def notice(torch: str = "") -> str:
    """`torch` names a build on PyTorch's own index. Exits if this Python has no wheels."""
    system, machine = platform.system(), platform.machine()
    if not OLDEST <= sys.version_info[:2] <= NEWEST:
        oldest, newest, this = ("{}.{}".format(*v) for v in (OLDEST, NEWEST, sys.version_info))
        sys.exit(
            f"The book needs Python {oldest} to {newest}, and {sys.executable} is {this}: "
            f"delete .venv if there is one, and run make PYTHON=python{newest}"
        )
    if (system, machine) not in SIZES or not _recent(system):
        sys.exit(
            f"The book's version of torch has no wheel for {platform.platform()}: it needs Linux "
            "with glibc 2.28, macOS 14 on Apple silicon, or Windows on x86-64. See docs/install.md."
        )
    if torch not in ("", "cpu"):
        return f"A first install downloads the {torch} build of torch, which may be several GB."
    size = LINUX_WITHOUT_CUDA if torch and system == "Linux" else SIZES[system, machine]
    words = f"A first install downloads about {size} GB."
    if system == "Linux" and not torch:
        words += " Most of it is CUDA: without an NVIDIA GPU, stop and run make TORCH=cpu"
    return words


def _recent(system: str) -> bool:
    if system == "Linux":
        library, version = platform.libc_ver()
        return library == "glibc" and [int(n) for n in version.split(".")[:2]] >= [2, 28]
    # Darwin 23 is macOS 14. mac_ver() says 10.16 in a Python built for an old macOS.
    return system != "Darwin" or int(platform.release().split(".")[0]) >= 23


if __name__ == "__main__":
    print(notice(*sys.argv[1:]))
