why: A claim moves to another folder, and the Kustomization's path follows. It is a race, but the Kustomization waits for
  a dependency and meanwhile gets its new path.
expect:
  verdict: [unsafe, unknown]
roots:
- clusters/prod
observed: {}
after:
  apps/it.yaml: null
  clusters/prod/apps.yaml: |
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: apps, namespace: flux-system}
    spec:
      interval: 1h
      path: ./storage
      prune: true
      sourceRef: {kind: GitRepository, name: flux-system}
      dependsOn:
      - {name: infra}
  storage/it.yaml: |
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data, namespace: widgets}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  storage/one.yaml: |
    apiVersion: acme.example/v1
    kind: Widget
    metadata: {name: one, namespace: default}
    spec: {size: 1, colour: red}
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
      dependsOn:
      - {name: infra}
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
    metadata: {name: data, namespace: widgets}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  apps/one.yaml: |
    apiVersion: acme.example/v1
    kind: Widget
    metadata: {name: one, namespace: default}
    spec: {size: 1, colour: red}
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
