name: Portcullis check
description: Give Kubernetes manifests the verdict that the Portcullis webhook would

inputs:
  args:
    description: The arguments of `portcullis check`. Quotes group words, and nothing is expanded.
    default: .
  version:
    description: The release to run. By default it is the action's own.
  sha256:
    description: The checksum of the archive for this runner. By default it is taken from the release's SHA256SUMS.
  download-url:
    description: A mirror of the releases, with a folder for each, such as v0.1.0.

runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action"'
      env:
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_SHA256: ${{ inputs.sha256 }}
        INPUT_DOWNLOAD_URL: ${{ inputs.download-url }}
        # With `uses: ./` the action has no repository of its own.
        RELEASES: ${{ github.server_url }}/${{ github.action_repository || github.repository }}/releases
