"""A chart and its values in, objects out."""
