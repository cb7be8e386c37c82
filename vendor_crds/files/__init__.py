"""Trees of files, git, and writing many files as one transaction."""
