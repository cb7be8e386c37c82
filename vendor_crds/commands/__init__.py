"""One module per command. Each offers `run(args) -> Report`."""
