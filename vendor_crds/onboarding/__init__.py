"""Getting a repository started: add, adopt and init."""
