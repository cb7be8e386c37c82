why: Without `decryption`, a custom resource keeps its `sops` key, which its CRD lacks.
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
  - 'Kustomization flux-system/apps: Widget/default/two dry-run failed: failed to create typed patch object (default/two;
    example.org/v1, Kind=Widget): .sops: field not declared in schema'
after:
  apps/two.yaml: |
    apiVersion: example.org/v1
    kind: Widget
    metadata: {name: two, namespace: default}
    spec: {colour: 'ENC[AES256_GCM,data:c2Vj,iv:aXY=,tag:dGFn,type:str]'}
    sops: {mac: 'ENC[AES256_GCM,data:c2Vj,iv:aXY=,tag:dGFn,type:str]', version: 3.9.0}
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
  infra/widgets.yaml: |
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
                  colour: {type: string}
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
