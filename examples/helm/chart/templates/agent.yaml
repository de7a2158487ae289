apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent
spec:
  selector:
    matchLabels: {app: agent}
  template:
    metadata:
      labels: {app: agent}
    spec:
      initContainers:
        - name: setup
          image: quay.io/ocm/setup:v1
      containers:
        - name: agent
          image: {{ .Values.global.imageOverrides.agent | quote }}
          args: [{{ .Values.greeting | quote }}]
        - name: proxy
          image: "{{ .Values.proxy.image.repository }}:{{ .Values.proxy.image.tag }}"
        - name: exporter
          {{- with .Values.exporter.image }}
          image: "{{ .registry }}/{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag }}{{ end }}"
          {{- end }}
