"""The steps that bring vendored files in line with their pins. syncing.py runs them."""
