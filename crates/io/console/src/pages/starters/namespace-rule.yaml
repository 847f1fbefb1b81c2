apiVersion: portcullis.dev/v1alpha1
kind: NamespaceRule
metadata:
  name: image-tags
  namespace: default
spec:
  policy: image-tags
  action: warn
