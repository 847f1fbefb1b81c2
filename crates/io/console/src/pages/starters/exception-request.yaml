apiVersion: portcullis.dev/v1alpha1
kind: ExceptionRequest
metadata:
  name: legacy-agent
  namespace: default
spec:
  rules:
  - name: no-latest
  match:
    kinds: [Pod]
    labelSelector:
      matchLabels: {app: legacy-agent}
  reason: The vendor publishes no other tag yet.
  expiresAt: "2030-01-31T12:00:00Z"
