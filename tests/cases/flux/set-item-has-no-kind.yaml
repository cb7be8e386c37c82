why: One such item fails the whole ResourceSet.
expect:
  status: 1
roots:
- clusters/prod
observed:
  fails:
  - 'ResourceSet flux-system/parts: build failed: failed to build resources[1]: failed to read object: error unmarshaling
    JSON: while decoding JSON: Object ''Kind'' is missing in ''{"Kind":"ConfigMap","apiVersion":"v1","metadata":{"name":"x","namespace":"default"}}'''
after:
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
        metadata: {name: << inputs.name >>, namespace: default}
      - apiVersion: v1
        Kind: ConfigMap
        metadata: {name: x, namespace: default}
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
        metadata: {name: << inputs.name >>, namespace: default}
