why: One switch goes off and the other on, but an `ignore` rule holds the second back.
expect:
  status: 1
  verdict: unsafe
roots:
- clusters/prod
observed:
  lost:
  - widgets.example.org
  deleted:
  - Widget default/one
  fails:
  - 'Kustomization flux-system/apps: Widget/default/one not found: the server could not find the requested resource (patch
    widgets.example.org one)'
after:
  infra/operator.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata: {name: operator, namespace: flux-system}
    spec:
      interval: 1h
      chart:
        spec:
          chart: operator
          version: 1.0.0
          sourceRef: {kind: HelmRepository, name: acme}
      values: {installCRDs: false, crds: true}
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
      ignore:
      - paths: [/spec/values/crds]
        target: {kind: HelmRelease}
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
  apps/one.yaml: |
    apiVersion: example.org/v1
    kind: Widget
    metadata: {name: one, namespace: default}
    spec: {size: 1}
  infra/acme.yaml: |
    apiVersion: source.toolkit.fluxcd.io/v1
    kind: HelmRepository
    metadata: {name: acme, namespace: flux-system}
    spec: {interval: 1h, url: 'https://charts.example.org'}
  infra/operator.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata: {name: operator, namespace: flux-system}
    spec:
      interval: 1h
      chart:
        spec:
          chart: operator
          version: 1.0.0
          sourceRef: {kind: HelmRepository, name: acme}
      values: {installCRDs: true, crds: false}
upstream:
  charts.example.org/operator-1.0.0/Chart.yaml: |
    {apiVersion: v2, name: operator, version: 1.0.0}
  charts.example.org/operator-1.0.0/templates/settings.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings, namespace: default}
  charts.example.org/operator-1.0.0/templates/crds.yaml: |
    {{- if or .Values.installCRDs .Values.crds }}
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
    {{- end }}
