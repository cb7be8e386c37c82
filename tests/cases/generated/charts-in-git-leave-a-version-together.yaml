why: 'One chart in git stops serving v1beta1 while another moves its Widget to v1. It is a race: both are upgraded at once,
  and Helm reads the old manifest while its version is still served.'
expect:
  verdict: [unsafe, unknown]
roots:
- clusters/prod
observed: {}
after:
  charts/shop/Chart.yaml: |
    apiVersion: v2
    name: shop
    version: 1.0.1
  charts/shop/templates/widget.yaml: |
    apiVersion: acme.example/v1
    kind: Widget
    metadata: {name: one, namespace: default}
    spec: {colour: red, size: 1}
  charts/widgets/Chart.yaml: |
    apiVersion: v2
    name: widgets
    version: 1.0.1
  charts/widgets/templates/widget.yaml: |
    {{- if .Values.crds.enabled }}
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
    {{- end }}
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
  apps/release.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata: {name: shop, namespace: flux-system}
    spec:
      interval: 1h
      chart: {spec: {chart: charts/shop, sourceRef: {kind: GitRepository, name: flux-system}}}
      install: {crds: Create, serverSideApply: true}
      upgrade: {crds: Create, serverSideApply: enabled}
  charts/shop/Chart.yaml: |
    apiVersion: v2
    name: shop
    version: 1.0.0
  charts/shop/templates/widget.yaml: |
    apiVersion: acme.example/v1beta1
    kind: Widget
    metadata: {name: one, namespace: default}
    spec: {colour: red, size: 1}
  charts/widgets/Chart.yaml: |
    apiVersion: v2
    name: widgets
    version: 1.0.0
  charts/widgets/templates/settings.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: '{{ .Release.Name }}'}
  charts/widgets/templates/widget.yaml: |
    {{- if .Values.crds.enabled }}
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
    {{- end }}
  operator/release.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata: {name: widgets, namespace: flux-system}
    spec:
      interval: 1h
      chart: {spec: {chart: charts/widgets, sourceRef: {kind: GitRepository, name: flux-system}}}
      values: {crds: {enabled: true}}
      install: {crds: Create, serverSideApply: true}
      upgrade: {crds: Create, serverSideApply: enabled}
