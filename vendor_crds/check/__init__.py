"""How the vendored files differ from their pins, and which pins will not stay fresh."""
