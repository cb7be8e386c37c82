"""Running kustomize and helm in a sandbox, and remembering their answers."""
