apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - addon-resolver.yaml
# Set your own: kustomize edit set image registry.example.com/addon-resolver=REF
