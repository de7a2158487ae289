{{- range list
  (dict "suffix" "-reader" "verbs" (list "get") "subjects" .Values.auth.readers)
  (dict "suffix" "-fleet-reader" "verbs" (list "get" "list") "subjects" .Values.auth.fleetReaders)
}}
---
# "answers" is a virtual resource: its namespace is a cluster, and its name an addon.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "addon-resolver.clusterMetadata" (list $ .suffix) | nindent 2 }}
rules:
  - apiGroups: [addon-resolver.io]
    resources: [answers]
    verbs: {{ toJson .verbs }}
{{- if .subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "addon-resolver.clusterMetadata" (list $ .suffix) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ print (include "addon-resolver.name" $) .suffix | quote }}
subjects: {{ toJson .subjects }}
{{- end }}
{{- end }}
