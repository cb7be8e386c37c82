"""What a repository holds: its sets of CRDs, and the manifests that use them."""
