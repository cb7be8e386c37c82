why: Inputs of two providers are combined, and one makes an object invalid.
expect:
  status: 1
  verdict: unsafe
  has:
  - level: error
    impact: breaks
    says: blue-and-green-large
roots:
- clusters/prod
observed:
  fails:
  - 'ResourceSet flux-system/parts: reconciliation failed: Widget/default/blue-and-green-large dry-run failed: failed to create
    typed patch object (default/blue-and-green-large; example.org/v1, Kind=Widget): .spec.size: expected numeric (int or float),
    got string'
after:
  infra/set.yaml: |
    apiVersion: fluxcd.controlplane.io/v1
    kind: ResourceSetInputProvider
    metadata: {name: team-a, namespace: flux-system}
    spec:
      type: Static
      defaultValues: {name: Blue & Green}
    ---
    apiVersion: fluxcd.controlplane.io/v1
    kind: ResourceSet
    metadata: {name: parts, namespace: flux-system}
    spec:
      inputStrategy: {name: Permute}
      inputs:
      - sizes: [1, large]
      inputsFrom:
      - {name: team-a}
      resourcesTemplate: |
        <<- range $size := inputs.parts.sizes >>
        ---
        apiVersion: example.org/v1
        kind: Widget
        metadata:
          name: << inputs.team_a.name | slugify >>-<< $size >>
          namespace: default
        spec:
          size: << $size >>
        <<- end >>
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
  clusters/prod/widgets.yaml: |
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
  infra/set.yaml: |
    apiVersion: fluxcd.controlplane.io/v1
    kind: ResourceSetInputProvider
    metadata: {name: team-a, namespace: flux-system}
    spec:
      type: Static
      defaultValues: {name: Blue & Green}
    ---
    apiVersion: fluxcd.controlplane.io/v1
    kind: ResourceSet
    metadata: {name: parts, namespace: flux-system}
    spec:
      inputStrategy: {name: Permute}
      inputs:
      - sizes: [1]
      inputsFrom:
      - {name: team-a}
      resourcesTemplate: |
        <<- range $size := inputs.parts.sizes >>
        ---
        apiVersion: example.org/v1
        kind: Widget
        metadata:
          name: << inputs.team_a.name | slugify >>-<< $size >>
          namespace: default
        spec:
          size: << $size >>
        <<- end >>
