why: The chart keeps its version, so the old schema meets the new values for good.
expect:
  status: 1
roots:
- clusters/prod
observed:
  fails:
  - 'HelmRelease flux-system/operator: Helm upgrade failed for release flux-system/operator with chart operator@1.0.0: values
    don''t meet the specifications of the schema(s) in the following chart(s): operator: - at '''': additional properties
    ''a'' not allowed'
after:
  charts/operator/values.schema.json: '{"type":"object","additionalProperties":false,"properties":{"a":{}}}'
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
      values: {a: 1}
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
  charts/operator/values.schema.json: '{"type":"object","additionalProperties":false,"properties":{}}'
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
