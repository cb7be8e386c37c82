why: A new HelmRelease waits for a name that no release has.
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
  - 'HelmRelease flux-system/second: unable to get ''flux-system/operater'' dependency: helmreleases.helm.toolkit.fluxcd.io
    "operater" not found'
after:
  infra/second.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata: {name: second, namespace: flux-system}
    spec:
      interval: 1h
      chart:
        spec:
          chart: operator
          version: 1.0.0
          sourceRef: {kind: HelmRepository, name: acme}
      dependsOn:
      - {name: operater}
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
upstream:
  charts.example.org/operator-1.0.0/Chart.yaml: |
    {apiVersion: v2, name: operator, version: 1.0.0}
  charts.example.org/operator-1.0.0/templates/settings.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: '{{ .Release.Name }}', namespace: default}
