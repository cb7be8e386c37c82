why: 'A subchart''s CRD in crds/ stops serving v1beta1 under `upgrade.crds: Skip`, and the Widget moves to v1.'
expect:
  status: 0
  verdict: safe
roots:
- clusters/prod
observed: {}
after:
  apps/widget.yaml: |
    apiVersion: acme.example/v1
    kind: Widget
    metadata: {name: one, namespace: default}
    spec: {colour: red, size: 1}
  charts/widgets/Chart.yaml: |
    apiVersion: v2
    name: widgets
    version: 1.0.1
    dependencies:
    - {name: definitions, version: 1.0.0, condition: crds.enabled}
  charts/widgets/charts/definitions/crds/widget.yaml: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.acme.example}
    spec:
      group: acme.example
      names: {kind: Widget, plural: widgets}
      scope: Namespaced
      versions:
      - name: v1beta1
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec:
                type: object
                properties: {colour: {type: string, enum: [red, blue]}, size: {type: integer}}
        served: false
        storage: false
      - name: v1
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec:
                type: object
                properties: {colour: {type: string, enum: [red, blue]}, size: {type: integer}}
        served: true
        storage: true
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
      - {name: operator}
  clusters/prod/operator.yaml: |
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: operator, namespace: flux-system}
    spec:
      interval: 1h
      path: ./operator
      prune: true
      sourceRef: {kind: GitRepository, name: flux-system}
      wait: true
      timeout: 15s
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
  apps/widget.yaml: |
    apiVersion: acme.example/v1beta1
    kind: Widget
    metadata: {name: one, namespace: default}
    spec: {colour: red, size: 1}
  charts/widgets/Chart.yaml: |
    apiVersion: v2
    name: widgets
    version: 1.0.0
    dependencies:
    - {name: definitions, version: 1.0.0, condition: crds.enabled}
  charts/widgets/charts/definitions/Chart.yaml: |
    apiVersion: v2
    name: definitions
    version: 1.0.0
  charts/widgets/charts/definitions/crds/widget.yaml: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.acme.example}
    spec:
      group: acme.example
      names: {kind: Widget, plural: widgets}
      scope: Namespaced
      versions:
      - name: v1beta1
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec:
                type: object
                properties: {colour: {type: string, enum: [red, blue]}, size: {type: integer}}
        served: true
        storage: false
      - name: v1
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec:
                type: object
                properties: {colour: {type: string, enum: [red, blue]}, size: {type: integer}}
        served: true
        storage: true
  charts/widgets/templates/settings.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: '{{ .Release.Name }}'}
  operator/release.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata: {name: widgets, namespace: flux-system}
    spec:
      interval: 1h
      chart: {spec: {chart: charts/widgets, sourceRef: {kind: GitRepository, name: flux-system}}}
      values: {crds: {enabled: true}}
      install: {crds: Create, serverSideApply: false}
      upgrade: {crds: Skip, serverSideApply: disabled}
