"""A folder in, objects out."""
