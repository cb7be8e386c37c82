"""Running a rule: an interpreter, and each of the API server's CEL libraries in a module."""
