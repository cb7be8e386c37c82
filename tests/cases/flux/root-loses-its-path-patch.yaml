why: The root then follows the base, and prunes all else.
expect:
  status: 1
  verdict: unsafe
  has:
  - level: error
    impact: data-loss
    crd: widgets.example.org
roots:
- clusters/prod/00
observed:
  lost:
  - widgets.example.org
after:
  clusters/prod/00/kustomization.yaml: |
    apiVersion: kustomize.config.k8s.io/v1beta1
    kind: Kustomization
    resources: [../../base, infra.yaml]
before:
  clusters/base/sync.yaml: |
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
      path: ./clusters/base
      prune: true
      sourceRef: {kind: GitRepository, name: flux-system}
  clusters/base/kustomization.yaml: |
    apiVersion: kustomize.config.k8s.io/v1beta1
    kind: Kustomization
    resources: [sync.yaml]
  crds/w.yaml: |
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
  crds/kustomization.yaml: |
    apiVersion: kustomize.config.k8s.io/v1beta1
    kind: Kustomization
    resources: [w.yaml]
  clusters/prod/00/kustomization.yaml: |
    apiVersion: kustomize.config.k8s.io/v1beta1
    kind: Kustomization
    resources: [../../base, infra.yaml]
    patches:
    - target: {kind: Kustomization, name: flux-system}
      patch: |
        - {op: replace, path: /spec/path, value: ./clusters/prod/00}
  clusters/prod/00/infra.yaml: |
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: infra, namespace: flux-system}
    spec:
      interval: 1h
      path: ./infra/prod
      prune: true
      sourceRef: {kind: GitRepository, name: flux-system}
  infra/prod/kustomization.yaml: |
    apiVersion: kustomize.config.k8s.io/v1beta1
    kind: Kustomization
    resources: [../../crds, c.yaml]
  infra/prod/c.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings, namespace: default}
  clusters/dev/00/kustomization.yaml: |
    apiVersion: kustomize.config.k8s.io/v1beta1
    kind: Kustomization
    resources: [../../base, infra.yaml]
    patches:
    - target: {kind: Kustomization, name: flux-system}
      patch: |
        - {op: replace, path: /spec/path, value: ./clusters/dev/00}
  clusters/dev/00/infra.yaml: |
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: infra, namespace: flux-system}
    spec:
      interval: 1h
      path: ./infra/dev
      prune: true
      sourceRef: {kind: GitRepository, name: flux-system}
  infra/dev/kustomization.yaml: |
    apiVersion: kustomize.config.k8s.io/v1beta1
    kind: Kustomization
    resources: [../../crds, c.yaml]
  infra/dev/c.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings, namespace: default}
