{{- if and .Values.installer.enabled (not .Values.installer.dryRun) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "addon-resolver.clusterMetadata" (list . "-installer") | nindent 2 }}
rules:
  - apiGroups: [addon.open-cluster-management.io]
    resources: [managedclusteraddons]
    verbs: [create, delete]
  - apiGroups: [addon-resolver.io]
    resources: [installpolicies/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "addon-resolver.metadata" (list . "-installer") | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [addon-resolver-installer]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "addon-resolver.clusterMetadata" (list . "-installer") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ print (include "addon-resolver.name" .) "-installer" | quote }}
subjects:
  {{- include "addon-resolver.serviceAccountSubject" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "addon-resolver.metadata" (list . "-installer") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ print (include "addon-resolver.name" .) "-installer" | quote }}
subjects:
  {{- include "addon-resolver.serviceAccountSubject" . | nindent 2 }}
{{- end }}
