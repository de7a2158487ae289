apiVersion: addon-resolver.io/v1alpha1
kind: ImagePolicy
metadata:
  name: agent-v2
spec:
  addons: [agent]
  clusterSelector:
    matchLabels: {env: prod}
  overrides:
    - match: {repository: quay.io/ocm/agent}
      set: {tag: v2}
