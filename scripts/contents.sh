# shellcheck shell=bash disable=SC2154 # common.sh sets scratch.
# What others wrote in a release. Each describe_ function copies their licence notices into a folder, and lists
# them for the SBOM.

# component NAME VERSION PURL [LICENCE]
component() {
  printf '%s\t%s\t%s\t%s\n' "$1" "$2" "$3" "${4:-}" >>"$scratch/components"
}

# sbom TYPE VERSION EPOCH: prints all that has been described so far, as CycloneDX.
sbom() {
  sort -u "$scratch/components" | jq --raw-input --null-input --arg type "$1" --arg version "$2" --argjson epoch "$3" '
    [inputs | split("\t") | . as [$name, $version, $purl, $licence]
      | {type: "library", "bom-ref": $purl, $name, $version, $purl}
      | if $licence == "" then . else .licenses = [{expression: $licence}] end] as $components
    | {
      bomFormat: "CycloneDX", specVersion: "1.5", version: 1,
      metadata: {
        timestamp: ($epoch | todate),
        component: {$type, "bom-ref": "portcullis", name: "portcullis", $version, licenses: [{expression: "Apache-2.0"}]}
      },
      $components,
      dependencies: [{ref: "portcullis", dependsOn: [$components[].purl]}]
    }'
}

# The crates that are linked for a target, so no macro, build script or test: name, version, licence, folder, authors.
linked_crates() {
  cargo tree --locked --package portcullis --target "$1" --edges normal,no-proc-macro --prefix none >"$scratch/tree"
  cargo metadata --locked --format-version 1 --filter-platform "$1" | jq --raw-output --rawfile tree "$scratch/tree" '
    [$tree | split("\n")[] | split(" ")[:2]] as $linked
    | .packages[] | select(.source and ([.name, "v" + .version] | IN($linked[])) or .name == "lua-src")
    | [.name, .version, (.license | gsub("/"; " OR ")), (.manifest_path | rtrimstr("/Cargo.toml")), (.authors | join(", "))]
    | @tsv'
}

# describe_binary TRIPLE FOLDER
describe_binary() {
  local notices=$2 name version licence folder authors file rust
  mkdir "$notices"
  linked_crates "$1" >"$scratch/crates"
  while IFS=$'\t' read -r name version licence folder authors; do
    component "$name" "$version" "pkg:cargo/$name@${version/+/%2B}" "$licence"
    printf '\n======== %s %s: %s\n%s\n' "$name" "$version" "$licence" "${authors:+By $authors}"
    (cd "$folder" && find . -type f ! -name '*.rs') | { grep -iE '/(licen[cs]e|copying|copyright|notice)[^/]*$' || true; } |
      sort | while read -r file; do
      printf '\n-------- %s\n' "${file#./}" && cat "$folder/$file"
    done
    # Two crates compile a library in C that has releases and advisories of its own.
    case $name in
      lua-src)
        folder=$(echo "$folder"/lua-5.2.*)
        component lua "${folder##*-}" "pkg:generic/lua@${folder##*-}" MIT
        printf '\n-------- lua.h\n' && sed -n '/^\* Copyright/,/\*\/$/p' "$folder/lua.h"
        ;;
      libsqlite3-sys)
        version=$(sed -n 's/^#define SQLITE_VERSION  *"\(.*\)"/\1/p' "$folder/sqlite3/sqlite3.h")
        component sqlite "$version" "pkg:generic/sqlite@$version" blessing
        ;;
    esac
  done <"$scratch/crates" >"$notices/crates.txt"

  rust=$(rustc --print sysroot)/share/doc/rust
  version=$(rustc --version | cut -d' ' -f2)
  component rust-std "$version" "pkg:generic/rust-std@$version" 'MIT OR Apache-2.0'
  cp "$rust/COPYRIGHT-library.html" "$notices/rust-std.html"
  # For the crates that name their licence and ship no copy of it.
  cp "$rust"/licenses/{Apache-2.0,MIT}.txt "$notices"
  if [[ $1 == *-musl ]]; then
    # Rust links a copy of its own, whose version it does not tell.
    component musl unknown pkg:generic/musl MIT
    cp /usr/share/doc/musl/copyright "$notices/musl.txt"
  fi
}

# describe_package PREFIX NAME FOLDER: a package of conda-forge. Its notices stay in the installer's cache.
describe_package() {
  local version licence cache
  IFS=$'\t' read -r version licence cache < <(
    jq --raw-output '[.version, .license, .extracted_package_dir] | @tsv' "$1/conda-meta/$2"-[0-9]*.json
  )
  [[ -d $cache/info/licenses ]] || fail "the licences of $2 have left the cache of packages; delete $1"
  component "$2" "$version" "pkg:conda/$2@$version?channel=conda-forge" "$licence"
  cp -R "$cache/info/licenses" "$3/$2"
}

# What Go has recorded in cue. The package has the modules' notices, among them that of the Go authors.
describe_go_modules() {
  local name version
  grep --text $'^dep\t' "$1" | while IFS=$'\t' read -r _ name version _; do
    component "$name" "$version" "pkg:golang/$name@$version"
  done
  version=$("$1" version | sed -n 's/^Go version go//p')
  component stdlib "$version" "pkg:golang/stdlib@$version" BSD-3-Clause
}

# describe_library PATH FOLDER: a shared library of this machine.
describe_library() {
  local file package name version vendor
  file=$(realpath "$1")
  # Before /usr was merged, packages listed it under /lib.
  package=$({ dpkg-query --search "$file" "${file#/usr}" 2>/dev/null || true; } | sed -n '1s/: .*//p')
  if [[ -z $package ]]; then
    echo "warning: dpkg does not know $1, so the image lacks its licence and the SBOM its version" >&2
    component "${1##*/}" unknown "pkg:generic/${1##*/}"
    return
  fi
  name=${package%:*}
  version=$(dpkg-query --show --showformat '${Version}' "$package")
  vendor=$(sed -n 's/^ID=//p' /etc/os-release)
  component "$name" "$version" "pkg:deb/$vendor/$name@${version/+/%2B}"
  {
    echo "$name $version, unchanged from $vendor. \`apt-get source $name=$version\` gets its source."
    cat "/usr/share/doc/$name/copyright"
    grep -oE '/usr/share/common-licenses/[[:alnum:].-]*[[:alnum:]]' "/usr/share/doc/$name/copyright" | sort -u | xargs cat
  } >"$2/$name.txt"
}
