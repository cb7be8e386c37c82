why: An entry of `sparseCheckout` has to exist, though it is matched as a prefix.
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
  - 'GitRepository flux-system/apps: failed to sparse checkout directories : sparse checkout dir ''dep'' does not exist in
    repository: lstat dep: no such file or directory'
after:
  clusters/prod/apps.yaml: |
    apiVersion: source.toolkit.fluxcd.io/v1
    kind: GitRepository
    metadata: {name: apps, namespace: flux-system}
    spec:
      interval: 1h
      url: https://git.example.org/acme/apps
      ref: {tag: v1.0.0}
      sparseCheckout: [dep]
    ---
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: apps, namespace: flux-system}
    spec:
      interval: 1h
      path: ./
      prune: true
      sourceRef: {kind: GitRepository, name: apps}
      dependsOn:
      - {name: infra}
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
  clusters/prod/apps.yaml: |
    apiVersion: source.toolkit.fluxcd.io/v1
    kind: GitRepository
    metadata: {name: apps, namespace: flux-system}
    spec:
      interval: 1h
      url: https://git.example.org/acme/apps
      ref: {tag: v1.0.0}
    ---
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: apps, namespace: flux-system}
    spec:
      interval: 1h
      path: ./
      prune: true
      sourceRef: {kind: GitRepository, name: apps}
      dependsOn:
      - {name: infra}
upstream:
  git.example.org/acme/apps@v1.0.0/deploy/one.yaml: |
    apiVersion: example.org/v1
    kind: Widget
    metadata: {name: one, namespace: default}
    spec: {size: 1}
