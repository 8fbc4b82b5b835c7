"""`encoder_lib.devices`, under the name that the first release gave it."""

from encoder_lib.devices import choose_device, device_name, dtypes_of, full_precision, seeded

__all__ = ["choose_device", "device_name", "dtypes_of", "full_precision", "seeded"]
