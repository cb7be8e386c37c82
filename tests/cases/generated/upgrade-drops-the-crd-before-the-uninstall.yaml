why: 'The HelmRelease is renamed as its chart in git drops a CRD whose vendored copy has keep. It is a race: the old release
  is upgraded first, which heeds the live keep, as the uninstall would not.'
expect:
  verdict: [unsafe, unknown]
roots:
- clusters/prod
observed: {}
after:
  charts/widgets/Chart.yaml: |
    apiVersion: v2
    name: widgets
    version: 1.0.1
  charts/widgets/templates/widget.yaml: null
  operator/release.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata: {name: renamed, namespace: flux-system}
    spec:
      interval: 1h
      chart: {spec: {chart: charts/widgets, sourceRef: {kind: GitRepository, name: flux-system}}}
      values: {crds: {enabled: true}}
      install: {crds: Create, serverSideApply: false}
      upgrade: {crds: Skip, serverSideApply: disabled}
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
      - {name: crds}
      - {name: operator}
  clusters/prod/crds.yaml: |
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: crds, namespace: flux-system}
    spec:
      interval: 1h
      path: ./crds
      prune: true
      sourceRef: {kind: GitRepository, name: flux-system}
      wait: true
      timeout: 15s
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
    apiVersion: acme.example/v1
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
  crds/widget.yaml: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: widgets.acme.example
      annotations: {kustomize.toolkit.fluxcd.io/prune: disabled, helm.sh/resource-policy: keep}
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
