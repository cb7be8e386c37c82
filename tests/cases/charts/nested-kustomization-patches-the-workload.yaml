why: A Kustomization that a chart renders patches what the change removes.
# A chart that is out of reach is taken not to read what another build reads.
only_the_chart_shows_it: true
expect:
  status: 1
  verdict: unsafe
after:
  base/d.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: default}
    spec:
      selector:
        matchLabels: {a: b}
      template:
        metadata:
          labels: {a: b}
        spec:
          containers:
          - {name: c, image: 'a:1'}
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
  infra/kustomization.yaml: |
    apiVersion: kustomize.config.k8s.io/v1beta1
    kind: Kustomization
    resources: [u.yaml, ../base]
  base/kustomization.yaml: |
    apiVersion: kustomize.config.k8s.io/v1beta1
    kind: Kustomization
    resources: [d.yaml]
  base/d.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: default}
    spec:
      selector:
        matchLabels: {a: b}
      template:
        metadata:
          labels: {a: b}
        spec:
          containers:
          - name: c
            image: a:1
            args: [a]
  ops/kustomization.yaml: |
    apiVersion: kustomize.config.k8s.io/v1beta1
    kind: Kustomization
    resources: [../base]
    namePrefix: x-
    patches:
    - target: {kind: Deployment}
      patch: '- {op: replace, path: /spec/template/spec/containers/0/args/0, value: b}'
upstream:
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
