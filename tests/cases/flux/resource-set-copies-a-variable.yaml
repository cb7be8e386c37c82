why: '`copyFrom` hands the edited variable to a Kustomization, whose object becomes invalid.'
expect:
  status: 1
  verdict: unsafe
  has:
  - level: error
    impact: breaks
roots:
- clusters/prod
observed:
  fails:
  - 'Kustomization flux-system/shop: Widget/default/one dry-run failed: failed to create typed patch object (default/one;
    example.org/v1, Kind=Widget): .spec.size: expected numeric (int or float), got string'
after:
  clusters/prod/defaults.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: defaults, namespace: flux-system}
    data: {SIZE: large}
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
  clusters/prod/widgets.yaml: |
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
  clusters/prod/defaults.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: defaults, namespace: flux-system}
    data: {SIZE: '1'}
  infra/set.yaml: |
    apiVersion: fluxcd.controlplane.io/v1
    kind: ResourceSet
    metadata: {name: parts, namespace: flux-system}
    spec:
      inputs:
      - {name: shop}
      resources:
      - apiVersion: v1
        kind: ConfigMap
        metadata:
          name: << inputs.name >>
          namespace: flux-system
          annotations: {fluxcd.controlplane.io/copyFrom: flux-system/defaults}
      - apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: << inputs.name >>, namespace: flux-system}
        spec:
          interval: 1h
          path: ./apps
          prune: true
          sourceRef: {kind: GitRepository, name: flux-system}
          postBuild:
            substituteFrom:
            - {kind: ConfigMap, name: << inputs.name >>}
  apps/one.yaml: |
    apiVersion: example.org/v1
    kind: Widget
    metadata: {name: one, namespace: default}
    spec: {size: '${SIZE}'}
