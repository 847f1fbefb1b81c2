# shellcheck shell=bash
# Finds the programs that tests and linters need. Source it from the top of the repository.

tools_folder=$PWD/.tools

package_of() {
  case $1 in
    kube-apiserver | kube-controller-manager) echo kubernetes-server=1.34.3 ;;
    kubectl) echo kubernetes-client=1.34.3 ;;
    etcd) echo etcd=3.4.16 ;;
    helm) echo kubernetes-helm=4.2.0 ;;
    conftest) echo conftest=0.68.0 ;;
    opa) echo opa=1.17.0 ;;
    biome) echo biome=2.4.10 ;;
    deno) echo deno=2.8.0 ;;
    shellcheck) echo shellcheck=0.11.0 ;;
  esac
}

# Puts each named program on PATH. One that is not there yet is installed from conda-forge into .tools.
# On failure it returns 1 and sets why_not.
need_tools() {
  local program package prefix installer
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
    if [[ ! -x $prefix/bin/$program ]]; then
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
    ln -sf "$prefix/bin/$program" "$tools_folder/bin/$program"
  done
  PATH=$PATH:$tools_folder/bin
}

# Makes sure of Chromium and its driver. They are installed from Debian's packages, where that needs no
# password. On failure it returns 1 and sets why_not.
need_browser() {
  has_browser && return
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get --quiet --quiet --yes)
  ((EUID == 0)) || apt=(sudo --non-interactive "${apt[@]}")
  if grep -qsx ID=debian /etc/os-release; then
    echo "installing chromium and chromium-driver" >&2
    { "${apt[@]}" update && "${apt[@]}" --no-install-recommends install chromium chromium-driver; } >&2 &&
      has_browser && return
  fi
  # shellcheck disable=SC2034 # The caller reads it.
  why_not="chromium and chromedriver are not on PATH, and could not be installed with apt-get"
  return 1
}

has_browser() {
  command -v chromedriver >/dev/null && command -v chromium chromium-browser google-chrome >/dev/null
}
