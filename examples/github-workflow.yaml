# Copy this to .github/workflows/portcullis.yaml, and set the two repository variables below.
name: Portcullis

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      actions: read # for the upload from a private repository
      security-events: write
    env:
      GIT_URL: ${{ vars.PORTCULLIS_GIT_URL }}
      COMMIT: ${{ vars.PORTCULLIS_COMMIT }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - id: cache
        uses: actions/cache/restore@v4
        with:
          path: ~/.cargo/bin/portcullis
          key: portcullis-${{ runner.os }}-${{ runner.arch }}-${{ env.COMMIT }}

      - name: Install Portcullis
        if: steps.cache.outputs.cache-hit != 'true'
        run: cargo install --locked --git "$GIT_URL" --rev "$COMMIT" portcullis

      # Saved here, since a job that the gate fails saves nothing at its end.
      - if: steps.cache.outputs.cache-hit != 'true'
        uses: actions/cache/save@v4
        with:
          path: ~/.cargo/bin/portcullis
          key: ${{ steps.cache.outputs.cache-primary-key }}

      - name: Test the policies
        run: portcullis test policies/

      - name: Check the manifests
        run: portcullis check -p policies/ manifests/

      # The step above is the gate. This one repeats it for the annotations, and lets a denial pass.
      - name: Write SARIF
        id: sarif
        if: ${{ !cancelled() }}
        run: portcullis check -p policies/ -o sarif manifests/ > portcullis.sarif || test $? = 1

      - if: ${{ !cancelled() && steps.sarif.outcome == 'success' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: portcullis.sarif
          category: portcullis
