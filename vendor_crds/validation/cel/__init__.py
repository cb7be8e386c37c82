"""CEL as the API server compiles, costs and runs it."""
