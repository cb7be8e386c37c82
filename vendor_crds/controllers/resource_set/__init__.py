"""A ResourceSet: its inputs, and the objects that its templates make of them."""
