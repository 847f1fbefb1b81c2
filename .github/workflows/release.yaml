name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

jobs:
  build:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
          - {runner: macos-15-intel, target: x86_64-apple-darwin}
          - {runner: macos-15, target: aarch64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    permissions:
      contents: read
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Compare the tag with the version
        run: grep -xF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml

      - name: Install Rust
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --target "$TARGET"
          rustup default "$version"

      - if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2

      - name: Install the C compiler for musl
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes musl-tools
          echo TARGET_CC=musl-gcc >>"$GITHUB_ENV"

      - name: Build
        run: |
          image=$(tr '[:upper:]' '[:lower:]' <<<"ghcr.io/$GITHUB_REPOSITORY")
          scripts/release --target "$TARGET" --image "$image:${GITHUB_REF_NAME#v}" --out dist

      - name: Try the release and run its image
        if: runner.os == 'Linux' && runner.arch == 'X64'
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          scripts/release-check dist

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  # The only job that may write or sign. It compiles nothing, and uses only GitHub's own actions.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write # the release
      packages: write # the image and the chart
      id-token: write # cosign's certificate
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/download-artifact@v5
        with:
          path: parts

      - name: Install the tools
        run: |
          source scripts/tools.sh
          need_tools crane cosign helm || { echo "$why_not" && exit 1; }
          echo "$PWD/.tools/bin" >>"$GITHUB_PATH"

      - name: Push the image and the chart
        env:
          TOKEN: ${{ github.token }}
        run: |
          crane auth login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          scripts/publish "ghcr.io/${GITHUB_REPOSITORY,,}" dist parts/* >pushed

      - name: Sign
        run: |
          xargs cosign sign --yes --recursive <pushed
          cosign sign-blob --yes --bundle dist/SHA256SUMS.sigstore.json dist/SHA256SUMS

      - name: Make the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          { printf 'The image and the chart:\n\n' && sed 's/^/    /' pushed; } >notes.md
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --title "$GITHUB_REF_NAME" --notes-file notes.md

  action:
    needs: publish
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 10
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: ./
        with:
          args: examples/guards/karmada.yaml
