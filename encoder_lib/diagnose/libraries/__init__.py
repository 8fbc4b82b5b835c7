"""What the checker of functions asks of an array library: of torch if it is here, else of NumPy."""

from encoder_lib.diagnose.libraries.numpy_only import NumPyOnly


def _load() -> NumPyOnly:
    try:
        from encoder_lib.diagnose.libraries.with_torch import WithTorch
    except ModuleNotFoundError:  # as in a browser
        return NumPyOnly()
    return WithTorch()


LIBRARY = _load()
