# The keys of data are flags of `addon-resolver rewrite`, with one value a line.
apiVersion: v1
kind: ConfigMap
metadata:
  name: resolve-images
  annotations:
    config.kubernetes.io/function: |
      exec: {path: addon-resolver, args: [rewrite]}
data:
  demo: "true"
  cluster: edge-1
  addon: agent
  retag: v1=v1.1
