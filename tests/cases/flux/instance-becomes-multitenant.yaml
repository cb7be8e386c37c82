why: References across namespaces are then refused.
expect:
  status: 1
roots:
- clusters/prod
after:
  clusters/prod/flux.yaml: |
    apiVersion: fluxcd.controlplane.io/v1
    kind: FluxInstance
    metadata: {name: flux, namespace: flux-system}
    spec:
      distribution: {version: 2.8.x, registry: ghcr.io/fluxcd}
      sync: {kind: GitRepository, url: 'https://git.example.org/acme/fleet', ref: refs/heads/main, path: clusters/prod}
      cluster: {multitenant: true}
before:
  clusters/prod/flux.yaml: |
    apiVersion: fluxcd.controlplane.io/v1
    kind: FluxInstance
    metadata: {name: flux, namespace: flux-system}
    spec:
      distribution: {version: 2.8.x, registry: ghcr.io/fluxcd}
      sync: {kind: GitRepository, url: 'https://git.example.org/acme/fleet', ref: refs/heads/main, path: clusters/prod}
  infra/widgets.yaml: |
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
  infra/settings.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings, namespace: default}
  clusters/prod/infra.yaml: |
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: infra, namespace: flux-system}
    spec:
      interval: 1h
      path: ./infra
      prune: true
      sourceRef: {kind: GitRepository, name: flux-system}
  infra/t.yaml: |
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: t, namespace: default}
    spec:
      interval: 1h
      path: ./t
      prune: true
      sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}
  t/c.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: t, namespace: default}
