# shellcheck shell=bash
# What the scripts that build and try a release share. Source it from the top of the repository.

# shellcheck source=scripts/tools.sh
source scripts/tools.sh

scratch=$(mktemp -d)
trap clean_up EXIT

clean_up() {
  local job
  for job in $(jobs -p); do kill "$job" 2>/dev/null || true; done
  wait
  rm -rf "$scratch"
}

fail() {
  echo "error: $*" >&2
  exit 1
}

# expect CODE TEXT COMMAND...: the command ends with that code, having printed that text.
expect() {
  local wanted=$1 text=$2 code=0
  shift 2
  "$@" >"$scratch/said" 2>&1 || code=$?
  if ((code != wanted)) || ! grep -qF -- "$text" "$scratch/said"; then
    tail -n 30 "$scratch/said" >&2
    fail "\`$*\` ended with $code; wanted $wanted and \"$text\""
  fi
  echo "ok: $*"
}

# Repeats a command until it succeeds. The limit is only there to end a run that has failed.
eventually() {
  local deadline=$((SECONDS + 120))
  until ("$@") >"$scratch/tried" 2>&1; do
    ((SECONDS < deadline)) || fail "gave up on \`$*\`: $(<"$scratch/tried")"
    sleep 0.5
  done
}

# schema_faults FILE SCHEMA: prints what the schema finds wrong with the file, as a list.
schema_faults() {
  printf '{"document": %s, "schema": %s}' "$(<"$1")" "$(<"$2")" |
    opa eval --stdin-input --strict-builtin-errors --format raw \
      'sprintf("faults: %v", [json.match_schema(input.document, input.schema)[1]])'
}

# Starts an empty registry on loopback, and sets registry to its address.
start_registry() {
  crane registry serve --address 127.0.0.1:0 2>"$scratch/registry.log" &
  eventually grep 'serving on port' "$scratch/registry.log"
  # shellcheck disable=SC2034 # The caller reads it.
  registry=127.0.0.1:$(sed -n 's/.*serving on port //p' "$scratch/registry.log")
}

sha256() {
  if command -v shasum >/dev/null; then shasum --algorithm 256 "$@"; else sha256sum "$@"; fi
}
