"""Addresses, and one module per kind of address that downloads it."""
