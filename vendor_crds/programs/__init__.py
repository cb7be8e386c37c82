"""Finding and installing the real programs, running them, and remembering their answers."""
