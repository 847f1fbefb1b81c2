# Both hooks run the `portcullis` on PATH. They take their paths from `args` and not from the commit,
# since a changed policy can refuse a manifest that did not change.
- id: portcullis-check
  name: portcullis check
  description: Admits Kubernetes manifests offline, as a cluster would.
  entry: portcullis check
  language: system
  pass_filenames: false
  always_run: true
- id: portcullis-test
  name: portcullis test
  description: Runs the tests of admission policies.
  entry: portcullis test
  language: system
  pass_filenames: false
  always_run: true
