apiVersion: batch/v1
kind: CronJob
metadata:
  name: report
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          initContainers:
            - {name: setup, image: "quay.io/ocm/setup:v1"}
          containers:
            - {name: report, image: "quay.io/ocm/report:v3"}
