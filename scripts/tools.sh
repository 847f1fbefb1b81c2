# shellcheck shell=bash
# Finds the programs that tests, linters and releases need. Source it from the top of the repository.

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
    actionlint) echo actionlint=1.7.12 ;;
    bwrap) echo bubblewrap=0.11.1 ;;
    coredns) echo coredns=1.8.4 ;;
    jq) echo jq=1.8.2 ;;
    ca-certificates) echo ca-certificates=2026.10.18 ;;
  esac
}

# Installs the package that has this program into .tools, unless FILE of it is there already, and sets prefix.
# On failure it returns 1 and sets why_not.
need_package() {
  local program=$1 file=$2 package installer
  package=$(package_of "$program")
  # Without a package, the folder that is cleared below would be all of .tools.
  if [[ -z $package ]]; then
    why_not="$program is not on PATH, and no package is known for it"
    return 1
  fi
  prefix=$tools_folder/${package/=/-}
  [[ -e $prefix/$file ]] && return
  if ! installer=$(command -v micromamba || command -v conda); then
    why_not="$program is needed, and there is neither micromamba nor conda to install it"
    return 1
  fi
  echo "installing $package into $prefix" >&2
  rm -rf "$prefix"
  "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$package" >&2 && return
  why_not="$program is needed, and $package could not be installed from conda-forge"
  return 1
}

# Puts each named program on PATH. One that is not there yet is installed from conda-forge into .tools.
# On failure it returns 1 and sets why_not.
need_tools() {
  local program prefix file
  for program in "$@"; do
    command -v "$program" >/dev/null && continue
    file=bin/${program/#helm3/helm}
    need_package "$program" "$file" || return
    # Only the program itself: its package brings others that must not shadow the machine's own.
    mkdir -p "$tools_folder/bin"
    ln -sf "$prefix/$file" "$tools_folder/bin/$program"
  done
  PATH=$PATH:$tools_folder/bin
}

# need_schema CRATE VERSION FILE: sets schema to the path of a JSON schema that this crate ships.
# On failure it returns 1 and sets why_not.
need_schema() {
  cargo info --quiet "$1@$2" >/dev/null
  for schema in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"$1-$2/$3"; do
    [[ -f $schema ]] && return
  done
  why_not="$1 $2, which has a schema for the tests, could not be downloaded"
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
  if command -v apt-get >/dev/null; then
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
