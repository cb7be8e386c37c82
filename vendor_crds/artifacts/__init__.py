"""The files that a build may see: the user's checkout, and what Flux makes of a source."""
