why: Only a chart shows which Kustomization reads this file.
expect:
  status: 1
  verdict: unsafe
after:
  ops/prod.env: |
    crds=false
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
  infra/u.yaml: |
    apiVersion: source.toolkit.fluxcd.io/v1
    kind: HelmRepository
    metadata: {name: acme, namespace: flux-system}
    spec: {interval: 1h, url: 'https://charts.example.org'}
    ---
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata: {name: umbrella, namespace: flux-system}
    spec:
      interval: 1h
      chart:
        spec:
          chart: umbrella
          version: 1.0.0
          sourceRef: {kind: HelmRepository, name: acme}
  ops/kustomization.yaml: |
    apiVersion: kustomize.config.k8s.io/v1beta1
    kind: Kustomization
    resources: [hr.yaml]
    configMapGenerator:
    - name: v
      namespace: flux-system
      envs: [prod.env]
      options: {disableNameSuffixHash: true}
  ops/prod.env: |
    crds=true
  ops/hr.yaml: |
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
      valuesFrom:
      - {kind: ConfigMap, name: v, valuesKey: crds, targetPath: crds}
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
upstream:
  charts.example.org/operator-1.0.0/Chart.yaml: |
    {apiVersion: v2, name: operator, version: 1.0.0}
  charts.example.org/operator-1.0.0/templates/settings.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings, namespace: default}
  charts.example.org/operator-1.0.0/templates/crds.yaml: |
    {{- if .Values.crds }}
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
  charts.example.org/umbrella-1.0.0/Chart.yaml: |
    {apiVersion: v2, name: umbrella, version: 1.0.0}
  charts.example.org/umbrella-1.0.0/templates/a.yaml: |
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: ops, namespace: flux-system}
    spec:
      interval: 1h
      path: ./ops
      prune: true
      sourceRef: {kind: GitRepository, name: flux-system}
