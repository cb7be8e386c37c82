"""What kustomize-controller does with a Flux Kustomization."""
