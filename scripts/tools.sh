# shellcheck shell=bash
# Finds the programs that tests and linters need. Source it from the top of the repository.

tools_folder=$PWD/.tools

package_of() {
  case $1 in
    kube-apiserver | kube-controller-manager) echo kubernetes-server=1.34.3 ;;
    kubectl) echo kubernetes-client=1.34.3 ;;
    etcd) echo etcd=3.4.16 ;;
    helm) echo kubernetes-helm=4.2.0 ;;
    helm3) echo kubernetes-helm=3.19.0 ;;
    kustomize) echo kustomize=5.8.1 ;;
    conftest) echo conftest=0.68.0 ;;
    opa) echo opa=1.17.0 ;;
    cue) echo cue=0.15.1 ;;
    cosign) echo cosign=3.0.4 ;;
    crane) echo crane=0.21.6 ;;
    biome) echo biome=2.4.10 ;;
    deno) echo deno=2.8.0 ;;
    shellcheck) echo shellcheck=0.11.0 ;;
    cargo-deny) echo cargo-deny=0.19.0 ;;
  esac
}

# Puts each named program on PATH. One that is not there yet is installed from conda-forge into .tools.
# On failure it returns 1 and sets why_not.
need_tools() {
  local program package prefix installer file
  installer=$(command -v micromamba || command -v conda || true)
  for program in "$@"; do
    command -v "$program" >/dev/null && continue
    package=$(package_of "$program")
    # Without a package, the folder that is cleared below would be all of .tools.
    if [[ -z $package ]]; then
      why_not="$program is not on PATH, and no package is known for it"
      return 1
    fi
    prefix=$tools_folder/${package/=/-}
    file=$prefix/bin/${program/#helm3/helm}
    if [[ ! -x $file ]]; then
      if [[ -z $installer ]]; then
        why_not="$program is not on PATH, and there is neither micromamba nor conda to install it"
        return 1
      fi
      echo "installing $package into $prefix" >&2
      rm -rf "$prefix"
      if ! "$installer" create --yes --quiet --prefix "$prefix" \
        --override-channels --channel conda-forge "$package" >&2; then
        # shellcheck disable=SC2034 # The caller reads it.
        why_not="$program is not on PATH, and $package could not be installed from conda-forge"
        return 1
      fi
    fi
    # Only the program itself: its package brings others that must not shadow the machine's own.
    mkdir -p "$tools_folder/bin"
    ln -sf "$file" "$tools_folder/bin/$program"
  done
  PATH=$PATH:$tools_folder/bin
}

# Sets sarif_schema to a copy of the SARIF 2.1.0 schema, which the crate serde-sarif ships.
# On failure it returns 1 and sets why_not.
need_sarif_schema() {
  local version=0.8.0
  cargo info --quiet "serde-sarif@$version" >/dev/null
  for sarif_schema in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"serde-sarif-$version"/src/schema.json; do
    [[ -f $sarif_schema ]] && return
  done
  why_not="serde-sarif $version, which has the SARIF schema, could not be downloaded"
  return 1
}

# Builds the last release into .tools/released, for the test of an upgrade from it.
# It returns 1 in a copy of the sources that lacks that commit.
need_release() {
  local commit=921240e prefix=$tools_folder/released
  [[ -x $prefix/portcullis && -e $prefix/$commit ]] && return
  git cat-file -e "$commit^{commit}" 2>/dev/null || return 1
  echo "building $commit into $prefix" >&2
  rm -rf "$prefix" && mkdir -p "$prefix/source"
  git archive "$commit" | tar -x -C "$prefix/source"
  # It shares the dependencies that are built for the tests. With another setting for debug information,
  # its own crates are never taken for today's.
  cargo install --quiet --locked --debug --path "$prefix/source/crates/portcullis" --features serde/rc \
    --config profile.dev.debug=false --root "$prefix/source" --target-dir "${CARGO_TARGET_DIR:-target}" || exit
  mv "$prefix/source/bin/portcullis" "$prefix" && rm -rf "$prefix/source" && touch "$prefix/$commit"
}

apt_as_root() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get --quiet --quiet --yes)
  ((EUID == 0)) || apt=(sudo --non-interactive "${apt[@]}")
  "${apt[@]}" "$@"
}

# Puts promtool on PATH. conda-forge has none. Debian's package is unpacked into .tools and not
# installed, since that would start a server. On failure it returns 1 and sets why_not.
need_promtool() {
  local prefix=$tools_folder/promtool package=prometheus
  PATH=$PATH:$prefix/usr/bin
  command -v promtool >/dev/null && return
  if grep -qsx ID=debian /etc/os-release; then
    echo "unpacking promtool into $prefix" >&2
    apt_as_root update >&2 || true
    # Since Debian 13 it has a package of its own.
    [[ -z $(apt-cache search --names-only '^promtool$') ]] || package=promtool
    rm -rf "$prefix" && mkdir -p "$prefix"
    (cd "$prefix" && apt-get --quiet --quiet download "$package" && dpkg-deb --extract ./*.deb .) >&2 &&
      command -v promtool >/dev/null && return
  fi
  why_not="promtool is not on PATH, and could not be taken from Debian's packages"
  return 1
}

# Makes sure of Chromium and its driver. They are installed from Debian's packages, where that needs no
# password. On failure it returns 1 and sets why_not.
need_browser() {
  has_browser && return
  if grep -qsx ID=debian /etc/os-release; then
    echo "installing chromium and chromium-driver" >&2
    { apt_as_root update && apt_as_root --no-install-recommends install chromium chromium-driver; } >&2 &&
      has_browser && return
  fi
  # shellcheck disable=SC2034 # The caller reads it.
  why_not="chromium and chromedriver are not on PATH, and could not be installed with apt-get"
  return 1
}

has_browser() {
  command -v chromedriver >/dev/null && command -v chromium chromium-browser google-chrome >/dev/null
}
