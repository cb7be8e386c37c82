apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: core-crds
  namespace: flux-system
spec:
  interval: 1h
  path: ./setup/crds
  prune: false
  # Ready only once every CRD is Established, which is what `dependsOn` waits for.
  wait: true
  timeout: 5m
  sourceRef:
    kind: GitRepository
    name: flux-system
