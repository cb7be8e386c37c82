why: 'With `reconcileStrategy: Revision`, the version gains `+COMMIT`, which no label may hold.'
expect:
  status: 1
  verdict: unsafe
  has:
  - level: error
    impact: breaks
roots:
- clusters/prod
observed:
  fails:
  - 'HelmRelease flux-system/operator: Helm upgrade failed for release flux-system/operator with chart operator@1.0.0+28aa5983cd54:
    server-side apply failed for object default/version /v1, Kind=ConfigMap: ConfigMap "version" is invalid: metadata.labels:
    Invalid value: "1.0.0+28aa5983cd54": a valid label must be an empty string or consist of alphanumeric characters, ''-'',
    ''_'' or ''.'', and must start and e'
after:
  infra/operator.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata: {name: operator, namespace: flux-system}
    spec:
      interval: 1h
      chart:
        spec:
          chart: ./charts/operator
          sourceRef: {kind: GitRepository, name: flux-system}
          reconcileStrategy: Revision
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
  charts/operator/Chart.yaml: |
    {apiVersion: v2, name: operator, version: 1.0.0}
  charts/operator/templates/settings.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings, namespace: default}
  charts/operator/templates/version.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: version
      namespace: default
      labels: {version: '{{ .Chart.Version }}'}
  charts/operator/values.yaml: |
    replicas: 1
  infra/operator.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata: {name: operator, namespace: flux-system}
    spec:
      interval: 1h
      chart:
        spec:
          chart: ./charts/operator
          sourceRef: {kind: GitRepository, name: flux-system}
