why: Only its removal from the HelmRelease arrives, so Helm deletes the claim.
expect:
  status: 1
  verdict: unsafe
roots:
- clusters/prod
observed:
  lost:
  - PersistentVolumeClaim default/data
earlier:
  clusters/prod/cfg.yaml: |
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: cfg, namespace: flux-system}
    spec:
      interval: 1h
      path: ./cfg
      prune: true
      sourceRef: {kind: GitRepository, name: flux-system}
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
  clusters/prod/apps.yaml: |
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: apps, namespace: flux-system}
    spec:
      interval: 1h
      path: ./apps/prod
      prune: true
      sourceRef: {kind: GitRepository, name: flux-system}
  apps/prod/kustomization.yaml: |
    apiVersion: kustomize.config.k8s.io/v1beta1
    kind: Kustomization
    resources: [../base/web]
  apps/base/web/kustomization.yaml: |
    apiVersion: kustomize.config.k8s.io/v1beta1
    kind: Kustomization
    resources: [c.yaml]
  apps/base/web/c.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: web, namespace: default}
    data: {k: a}
  infra/r.yaml: |
    apiVersion: source.toolkit.fluxcd.io/v1
    kind: HelmRepository
    metadata: {name: acme, namespace: flux-system}
    spec: {interval: 1h, url: 'https://charts.example.org'}
  infra/hr.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata: {name: db, namespace: flux-system}
    spec:
      interval: 1h
      chart:
        spec:
          chart: db
          version: 1.0.0
          sourceRef: {kind: HelmRepository, name: acme}
      valuesFrom: [{kind: ConfigMap, name: v}]
      values: {persist: true}
  clusters/prod/cfg.yaml: |
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: cfg, namespace: flux-system}
    spec:
      interval: 1h
      path: ./cfg
      prune: true
      sourceRef: {kind: GitRepository, name: flux-system}
      suspend: true
  cfg/v.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: v
      namespace: flux-system
    data: {values.yaml: '{a: 1}'}
after:
  infra/hr.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata: {name: db, namespace: flux-system}
    spec:
      interval: 1h
      chart:
        spec:
          chart: db
          version: 1.0.0
          sourceRef: {kind: HelmRepository, name: acme}
      valuesFrom: [{kind: ConfigMap, name: v}]
      values: {}
  cfg/v.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: v
      namespace: flux-system
    data: {values.yaml: '{a: 2, persist: true}'}
upstream:
  charts.example.org/db-1.0.0/Chart.yaml: |
    {apiVersion: v2, name: db, version: 1.0.0}
  charts.example.org/db-1.0.0/templates/pvc.yaml: |
    {{- if .Values.persist }}
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data, namespace: default}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    {{- end }}
  charts.example.org/db-1.0.0/templates/cm.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: db, namespace: default}
    data: {k: "{{ .Values.a }}"}
