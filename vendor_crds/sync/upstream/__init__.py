"""From a source's address to the files to vendor: one module for each kind of address."""
