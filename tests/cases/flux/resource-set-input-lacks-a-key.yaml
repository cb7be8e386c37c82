why: Flux Operator fails on a key that an input lacks.
expect:
  status: 1
  verdict: unsafe
  has:
  - level: error
    impact: breaks
    rule: build-failed
roots:
- clusters/prod
observed:
  fails:
  - 'ResourceSet flux-system/parts: build failed: failed to build resources[0]: failed to execute template: template: resourceset:4:11:
    executing "resourceset" at <inputs>: map has no entry for key "name"'
after:
  infra/set.yaml: |
    apiVersion: fluxcd.controlplane.io/v1
    kind: ResourceSet
    metadata: {name: parts, namespace: flux-system}
    spec:
      inputs:
      - {name: crds}
      - {nome: shop}
      resources:
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: << inputs.name >>, namespace: flux-system}
        spec:
          interval: 1h
          path: ./parts/<< inputs.name >>
          prune: true
          sourceRef: {kind: GitRepository, name: flux-system}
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
  parts/crds/widgets.yaml: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.example.org}
    spec:
      group: example.org
      scope: Namespaced
      names: {kind: Widget, plural: widgets}
      versions:
      - name: v1
        served: true
        storage: true
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec:
                type: object
                properties:
                  size: {type: integer}
  parts/shop/settings.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: shop, namespace: default}
  infra/set.yaml: |
    apiVersion: fluxcd.controlplane.io/v1
    kind: ResourceSet
    metadata: {name: parts, namespace: flux-system}
    spec:
      inputs:
      - {name: crds}
      resources:
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: << inputs.name >>, namespace: flux-system}
        spec:
          interval: 1h
          path: ./parts/<< inputs.name >>
          prune: true
          sourceRef: {kind: GitRepository, name: flux-system}
