"""Runs torch code on matrices of a fixed size, whose entries are SymPy expressions."""
