apiVersion: v2
name: addon-resolver
description: Which image an Open Cluster Management addon runs on each cluster, and whether to install it there
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
