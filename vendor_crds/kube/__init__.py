"""YAML, CRDs, Kustomize and Flux, read as Kubernetes reads them."""
