"""Vendor the CRDs that Renovate pins.

The command line is the only supported interface. Every module in this package is private.
"""

__version__ = "0.1.0"
