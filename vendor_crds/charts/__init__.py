"""Helm charts: their packages and values, and rendering them."""
