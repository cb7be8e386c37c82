# An operator whose CRDs are applied before each of its pods starts.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: widget-operator
  namespace: widgets
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: widget-operator-crds
rules:
  # No delete, and no other CRD. Server-side apply creates by name, so `create` is limited too.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [widgets.acme.example]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: widget-operator-crds
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: widget-operator-crds
subjects:
  - kind: ServiceAccount
    name: widget-operator
    namespace: widgets
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: widget-operator
  namespace: widgets
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: widget-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: widget-operator
    spec:
      serviceAccountName: widget-operator
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        - name: crds
          # Your build of the Containerfile, with your CRDs copied to /crds.
          image: registry.example/widget-crds:1.0.0
          command: [vendor-crds, apply, /crds, --timeout, "120"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tmp
              mountPath: /tmp
      containers:
        - name: operator
          image: registry.example/widget-operator:1.0.0
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      volumes:
        - name: tmp
          emptyDir: {}
