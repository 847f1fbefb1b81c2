#!/usr/bin/env python3
"""Writes src/releases.txt and src/built_in/releases.txt: how other releases differ from the one that tests run.

Usage: releases.py FOLDER

FOLDER has Git clones of Kubernetes' api, apimachinery, apiextensions-apiserver and kube-aggregator. Only their
type declarations are read.
"""

import functools
import pathlib
import re
import subprocess
import sys

# As in src/version.rs.
OLDEST, TESTED, NEWEST = 27, 34, 36
# The first release that states when its kinds are removed.
FIRST_READ = 19
# From this release on, a new beta is off by default. Flow control's was the exception.
BETAS_OFF_SINCE = 24

SOURCES = {
    "api": r"(\w+)/(v\w+)",
    "apimachinery": r"pkg/apis/(meta)/(v1)",
    "apiextensions-apiserver": r"pkg/apis/(apiextensions)/(v\w+)",
    "kube-aggregator": r"pkg/apis/(apiregistration)/(v\w+)",
}
# Their kinds are sent to webhooks or are answers, and are no resources.
NOT_SERVED = {"admission", "apidiscovery", "imagepolicy", "meta"}
SCALARS = {
    "string": "string", "bool": "bool", "int32": "int32", "int64": "int64", "int": "int32", "float64": "float",
    "[]byte": "bytes", "Quantity": "quantity", "IntOrString": "int-or-string", "Time": "time",
    "MicroTime": "microtime", "RawExtension": "any", "FieldsV1": "any", "JSON": "any", "UID": "string",
    "NodeName": "string",
}
HERE = pathlib.Path(__file__).parent


def git(repository, *arguments):
    command = ["git", "-C", f"{sys.argv[1]}/{repository}", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.cache
def packages(minor):
    """The Go files that declare each package, such as `core.v1`."""
    found = {}
    for repository, folder in SOURCES.items():
        tag = f"v0.{minor}.0"
        for path in git(repository, "ls-tree", "-r", "--name-only", tag).split():
            match = re.fullmatch(folder + r"/(\w*types\w*|register|zz_generated.prerelease-lifecycle)\.go", path)
            if match and "swagger" not in path and not path.endswith("_test.go"):
                found.setdefault(f"{match[1]}.{match[2]}", []).append(git(repository, "show", f"{tag}:{path}"))
    return found


@functools.cache
def declarations(minor):
    """For each type: the comments above it, its declaration, and what its file imports."""
    found = {}
    for package, files in packages(minor).items():
        for text in files:
            paths = re.findall(r'^(?:\t|import )(?:(\w+) )?"k8s.io/[\w/-]*?(\w+)/(v\w+)"', text, re.M)
            imports = {alias or version: f"{group}.{version}" for alias, group, version in paths}
            for match in re.finditer(r"((?:^//.*\n|^\n)*)^type (\w+) (struct \{\n(?:.*\n)*?^\}|.*)", text, re.M):
                found[f"{package}.{match[2]}"] = (match[1], match[3], imports)
    return found


def type_word(minor, go, owner):
    """A Go type in the notation of the table."""
    go = go.lstrip("*")
    package, imports = owner.rsplit(".", 1)[0], declarations(minor)[owner][2]
    prefix, _, name = go.rpartition(".")
    if go != "[]byte" and go.startswith("[]"):
        return "[]" + type_word(minor, go[2:], owner)
    if go.startswith("map["):
        value = type_word(minor, go.split("]", 1)[1], owner)
        return "{}amount" if value == "quantity" and package == "core.v1" else "{}" + value
    if name in SCALARS:
        return SCALARS[name]
    if name.startswith("JSONSchemaPropsOr"):
        return "?apiextensions.v1.JSONSchemaProps"
    full = f"{imports[prefix] if prefix else package}.{name}"
    declared = declarations(minor)[full][1]
    return full if declared.startswith("struct") else type_word(minor, declared.lstrip("= ").split()[0], full)


def writing(go, word, options):
    is_struct = "." in word and not word.startswith(("[]", "{}"))
    if "omitempty" in options:
        if go.startswith("*"):
            return ["keep"] if word in ("string", "bool", "int32", "int64") else []
        if word in ("time", "microtime"):
            return [] if "omitzero" in options else ["null"]
        return ["always"] if is_struct or word in ("quantity", "int-or-string") else []
    is_nullable = go.startswith("*") or word.startswith(("[]", "{}")) or word in ("time", "microtime", "bytes", "any")
    return ["null" if is_nullable else "always"]


def merging(comments, tags, go):
    flags = []
    if "+listType=set" in comments:
        flags.append("set")
    if "+listType=map" in comments:
        flags.append("keys=" + ",".join(re.findall(r"\+listMapKey=(\w+)", comments)))
    flags += re.findall(r"\+(?:mapType|structType)=(\w+)", comments) + ["atomic"] * go.endswith("RawExtension")
    for strategy in tags.get("patchStrategy", "").split(","):
        if strategy == "merge":
            flags.append("patch=" + tags["patchMergeKey"] if "patchMergeKey" in tags else "patch")
        elif strategy:
            flags.append(strategy.replace("retainKeys", "retain"))
    return flags


@functools.cache
def fields(minor, struct):
    """The type and the flags of each field."""
    found = {}
    for comments, first, second, tags in re.findall(
        r"((?:^\t//.*\n)*)^\t([\w.*]+) +(?:(\S+) +)?`(.*)`", declarations(minor)[struct][1], re.M
    ):
        tags = dict(re.findall(r'(\w+):"([^"]*)"', tags))
        name, *options = tags["json"].split(",")
        go = second or first
        word = type_word(minor, go, struct)
        if not name:
            found |= fields(minor, word)
        elif name != "-":
            found[name] = (word, writing(go, word, options) + merging(comments, tags, go))
    return found


def reachable(minor, structs):
    seen, queue = set(), list(structs)
    while queue:
        struct = queue.pop()
        if struct not in seen:
            seen.add(struct)
            queue += [word.lstrip("[]{}?") for word, _ in fields(minor, struct).values() if "." in word]
    return seen


def plural(kind):
    return re.sub(r"(?<![aeiou])y$", "ie", re.sub(r"ss$", "sse", kind.lower())).removesuffix("s") + "s"


def read_kinds():
    kinds, undated = {}, set()
    for minor in range(FIRST_READ, NEWEST + 1):
        for struct, (comments, _, _) in declarations(minor).items():
            package, kind = struct.rsplit(".", 1)
            name, version = package.split(".")
            # An Eviction is a subresource.
            if not re.search(r"\+genclient\n", comments) or name in NOT_SERVED or kind == "Eviction":
                continue
            text = "".join(packages(minor)[package])
            group = re.search(r'GroupName += "(.*)"', text)[1]
            stated = dict(re.findall(rf"\*{kind}\) APILifecycle(\w+)\(\) \(major.*\n\treturn 1, (\d+)", text))
            # The types of some early alphas outlived their serving, so their end is not known.
            if "alpha" in version and minor == FIRST_READ and not stated:
                undated.add(struct)
            if struct in undated:
                continue
            entry = kinds.setdefault(struct, {"first": minor})
            entry["api_version"] = f"{group}/{version}".lstrip("/")
            entry["scope"] = "Cluster" if "+genclient:nonNamespaced" in comments else "Namespaced"
            entry["since"] = entry["first"] if entry["first"] > FIRST_READ else 0
            entry["removed"] = min(int(stated.get("Removed", minor + 1)), minor + 1)
            is_new_beta = "beta" in version and entry["since"] >= BETAS_OFF_SINCE and name != "flowcontrol"
            entry["is_off"] = "alpha" in version or is_new_beta
    return kinds


def span(since, removed, oldest):
    return [f"since={since}"] * (since > oldest) + [f"removed={removed}"] * (removed <= NEWEST)


def write_kinds(kinds):
    lines = []
    for struct, entry in kinds.items():
        kind = struct.rsplit(".", 1)[1]
        flags = span(entry["since"], entry["removed"], 0) + ["off"] * entry["is_off"]
        if flags:
            lines.append(" ".join([entry["api_version"], kind, plural(kind), entry["scope"], *flags]) + "\n")
    (HERE / "src/releases.txt").write_text("".join(sorted(lines)))


def write_fields(kinds):
    blocks = (HERE / f"src/built_in/kubernetes-1.{TESTED}.txt").read_text().strip().split("\n\n")
    tested = {block.split()[0]: block.split("\n") for block in blocks}
    releases = {}
    for minor in range(OLDEST, NEWEST + 1):
        served = [s for s, e in kinds.items() if e["since"] <= minor < e["removed"] and not e["is_off"]]
        known = [s for s, lines in tested.items() if "kind=" in lines[0] and s in declarations(minor)]
        for struct in reachable(minor, served + known):
            releases.setdefault(struct, []).append(minor)
    written = []
    for struct, minors in sorted(releases.items()):
        tested_fields = {line.split()[0]: line.split()[1:] for line in tested.get(struct, [""])[1:]}
        forms = {}
        for minor in minors:
            for name, (word, flags) in fields(minor, struct).items():
                forms.setdefault(name, {}).setdefault(word, {})[minor] = flags
        lines = []
        for name, by_type in sorted(forms.items()):
            for word, by_minor in by_type.items():
                is_tested = tested_fields.get(name, [""])[0] == word
                flags = tested_fields[name][1:] if is_tested else by_minor[max(by_minor)]
                assert list(by_minor) == [m for m in minors if min(by_minor) <= m <= max(by_minor)], (struct, name)
                removed = max(by_minor) + 1 if max(by_minor) < max(minors) else NEWEST + 1
                releases_of_field = span(min(by_minor), removed, min(minors))
                if releases_of_field or not is_tested:
                    lines.append(" ".join(["", name, word, *flags, *releases_of_field]) + "\n")
        head = [struct]
        if struct not in tested:
            head += [f"kind={kinds[struct]['api_version']}"] if struct in kinds else []
            head += ["atomic"] * ("+structType=atomic" in declarations(max(minors))[struct][0])
        if lines or struct not in tested:
            written.append(" ".join(head) + "\n" + "".join(lines))
    (HERE / "src/built_in/releases.txt").write_text("\n".join(written))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    all_kinds = read_kinds()
    write_kinds(all_kinds)
    write_fields(all_kinds)
