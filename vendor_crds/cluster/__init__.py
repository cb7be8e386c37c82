"""What each cluster receives: its root, built as Flux would build it."""
