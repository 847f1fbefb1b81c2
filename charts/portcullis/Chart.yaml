apiVersion: v2
name: portcullis
description: Kubernetes admission control in one binary
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
