"""Turns torch code into formulas. Importing this package does not import torch."""
