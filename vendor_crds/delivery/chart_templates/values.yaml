crds:
  # Switch this off when something else manages the CRDs. Uninstalling keeps them either way.
  enabled: true

  # Helm installs CRDs once and never upgrades them. This pre-upgrade Job does, server-side.
  upgradeJob:
    enabled: false
    # Helm's own field manager owns what it installed, so the Job has to take those fields over.
    forceConflicts: true
    images:
      # Any image with sh and xzcat.
      busybox: busybox:1.37.0
      kubectl: registry.k8s.io/kubectl:v1.34.3
    imagePullSecrets: []
    nodeSelector: {}
    tolerations: []
    resources: {}
