"""How large a model may be, and how closely the reference must agree with it."""

MOST_PARAMETERS = 200_000_000  # the copy is in float64: 1.6 GB
MOST_OPERATIONS = 20_000

# Relative to a row's largest entry, or to 1. The copy runs in float64, but its constants were often
# rounded to float32, and a table of angles at position 140 is then up to 1e-5 off.
TOLERANCE = 2e-5
