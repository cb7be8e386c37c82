why: 'A Kustomization is renamed. Its claim has had `prune: disabled` since an earlier commit.'
expect:
  status: 0
  verdict: safe
roots:
- clusters/prod
observed: {}
after:
  clusters/prod/apps.yaml: |
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: shop, namespace: flux-system}
    spec:
      interval: 1h
      path: ./apps
      prune: true
      sourceRef: {kind: GitRepository, name: flux-system}
before:
  clusters/prod/apps.yaml: |
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: apps, namespace: flux-system}
    spec:
      interval: 1h
      path: ./apps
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
  clusters/prod/sync.yaml: |
    apiVersion: source.toolkit.fluxcd.io/v1
    kind: GitRepository
    metadata: {name: flux-system, namespace: flux-system}
    spec: {interval: 1h, url: 'https://git.example.org/acme/fleet', ref: {branch: main}}
    ---
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: flux-system, namespace: flux-system}
    spec:
      interval: 1h
      path: ./clusters/prod
      prune: true
      sourceRef: {kind: GitRepository, name: flux-system}
  apps/it.yaml: |
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: data
      namespace: widgets
      annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  infra/namespace.yaml: |
    apiVersion: v1
    kind: Namespace
    metadata: {name: widgets}
  infra/widget.yaml: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.acme.example}
    spec:
      group: acme.example
      names: {kind: Widget, plural: widgets}
      scope: Namespaced
      versions:
      - name: v1
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec: {type: object, properties: {size: {type: integer}, colour: {type: string}}}
        served: true
        storage: true
