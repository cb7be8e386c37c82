"""The changes between two sets of CRDs, and what they do to manifests."""
