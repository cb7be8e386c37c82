"""Finding the values that a new chart ignores, by rendering both charts with and without them."""
