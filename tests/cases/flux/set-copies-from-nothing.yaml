why: A ResourceSet fails without the source of a copy.
expect:
  status: 1
roots:
- clusters/prod
observed:
  fails:
  - 'ResourceSet flux-system/parts: reconciliation failed: failed to copy data from ConfigMap/flux-system/d: configmaps "d"
    not found'
after:
  infra/d.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: e, namespace: flux-system}
    data: {a: b}
before:
  clusters/prod/sync.yaml: |
    apiVersion: source.toolkit.fluxcd.io/v1
    kind: GitRepository
    metadata: {name: flux-system, namespace: flux-system}
    spec:
      interval: 1h
      url: https://git.example.org/acme/fleet
      ref: {branch: main}
    ---
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: flux-system, namespace: flux-system}
    spec:
      interval: 1h
      path: ./clusters/prod
      prune: true
      sourceRef: {kind: GitRepository, name: flux-system}
  clusters/prod/infra.yaml: |
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: infra, namespace: flux-system}
    spec:
      interval: 1h
      path: ./infra
      prune: true
      sourceRef: {kind: GitRepository, name: flux-system}
  infra/d.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: d, namespace: flux-system}
    data: {a: b}
  infra/set.yaml: |
    apiVersion: fluxcd.controlplane.io/v1
    kind: ResourceSet
    metadata: {name: parts, namespace: flux-system}
    spec:
      inputs:
      - {name: a}
      resources:
      - apiVersion: v1
        kind: ConfigMap
        metadata:
          name: a
          namespace: default
          annotations: {fluxcd.controlplane.io/copyFrom: flux-system/d}
