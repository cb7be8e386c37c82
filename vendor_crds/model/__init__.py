"""The values that describe a built cluster. Nothing here reads or builds."""
