# A build whose tag was never published. The scanner and the collector have tags of their own.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: central
spec:
  template:
    spec:
      initContainers:
        - name: migrate
          image: quay.io/example/main:4.10-dirty # the same image as central
      containers:
        - name: central
          image: "quay.io/example/main:4.10-dirty"
        - name: scanner
          image: quay.io/example/scanner:2.37
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: collector
spec:
  template:
    spec:
      containers:
        - {name: collector, image: "quay.io/example/collector:3.22"}
        - {name: compliance, image: "quay.io/example/main:4.10-dirty"}
