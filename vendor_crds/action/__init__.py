"""What the composite Action runs: `python -m vendor_crds.action`."""
