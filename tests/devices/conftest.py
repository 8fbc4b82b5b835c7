import pytest

from encoder_lib.devices import dtypes_of


@pytest.fixture(autouse=True)
def probe_afresh(monkeypatch):
    """These tests change what a device can do."""
    monkeypatch.delenv("ENCODER_LIB_DEVICE", raising=False)
    dtypes_of.cache_clear()
    yield
    dtypes_of.cache_clear()
