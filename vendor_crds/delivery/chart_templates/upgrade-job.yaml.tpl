{{- if .Values.upgradeJob.enabled }}
{{- $job := .Values.upgradeJob }}
{{- /* The hash keeps apart the cluster-wide names of several releases, or of several such charts. */}}
{{- $hash := printf "%s/%s/%s" .Release.Namespace .Release.Name .Template.Name | sha256sum | trunc 8 }}
{{- $name := printf "%s-crds-%s" (.Release.Name | trunc 40 | trimSuffix "-") $hash }}
{{- $hook := dict "helm.sh/hook" "pre-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $first := dict "name" $name "annotations" (merge (dict "helm.sh/hook-weight" "-20") $hook) }}
{{- $here := dict "namespace" .Release.Namespace }}
{{- $confined := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
{{- $apply := list "kubectl" "apply" "--server-side" "--field-manager=vendor-crds" "--validate=false" "--filename=/scratch/crds.json" }}
{{- if $job.forceConflicts }}{{ $apply = append $apply "--force-conflicts" }}{{ end }}
apiVersion: v1
kind: ServiceAccount
metadata: {{ merge (dict) $first $here | toJson }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{ toJson $first }}
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, create, patch]
    resourceNames: {{ regexFindAll "\\S+" (.Files.Get "files/names.txt") -1 | toJson }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{ toJson $first }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ merge (dict) $first $here | toJson }}
binaryData:
  crds.json.xz: {{ .Files.Get "files/crds.json.xz" | b64enc }}
---
apiVersion: batch/v1
kind: Job
metadata: {{ merge (dict "annotations" (dict "helm.sh/hook-weight" "-10")) $first $here | toJson }}
spec:
  backoffLimit: 2
  template:
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      imagePullSecrets: {{ toJson $job.imagePullSecrets }}
      nodeSelector: {{ toJson $job.nodeSelector }}
      tolerations: {{ toJson $job.tolerations }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        - name: unpack
          image: {{ $job.images.busybox | quote }}
          command: [sh, -c, "xzcat /packed/crds.json.xz > /scratch/crds.json"]
          resources: {{ toJson $job.resources }}
          securityContext: {{ toJson $confined }}
          volumeMounts:
            - {name: packed, mountPath: /packed, readOnly: true}
            - {name: scratch, mountPath: /scratch}
        # Nothing is applied if the API server would refuse any of the CRDs.
        - name: dry-run
          image: {{ $job.images.kubectl | quote }}
          command: {{ append $apply "--dry-run=server" | toJson }}
          env: [{name: HOME, value: /scratch}]
          resources: {{ toJson $job.resources }}
          securityContext: {{ toJson $confined }}
          volumeMounts: [{name: scratch, mountPath: /scratch}]
      containers:
        - name: apply
          image: {{ $job.images.kubectl | quote }}
          command: {{ toJson $apply }}
          env: [{name: HOME, value: /scratch}]
          resources: {{ toJson $job.resources }}
          securityContext: {{ toJson $confined }}
          volumeMounts: [{name: scratch, mountPath: /scratch}]
      volumes:
        - {name: packed, configMap: {name: {{ $name }}}}
        - {name: scratch, emptyDir: {}}
{{- end }}
