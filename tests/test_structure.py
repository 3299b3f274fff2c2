"""Rules of the source tree that the compiler and the linker do not hold it to."""

import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Each layer, and those right below it.
BELOW = {
    "fs": ["views"],
    "views": ["core/scan", "core/import", "core/write"],
    "core/write": ["core/table", "core/exec"],
    "core/import": ["core/table", "core/exec"],
    "core/scan": ["core/table", "core/exec"],
    "core/table": ["core/parquet"],
    "core/parquet": ["core/io"],
    "core/exec": ["core/json"],
    "core/json": ["core/value"],
    "core/io": ["core/json"],
    "core/value": ["core/base"],
    "core/base": [],
}
SOURCES = {
    str(path.relative_to(ROOT)): path.read_text()
    for top in ("core", "views", "fs")
    for path in (ROOT / top).rglob("*")
    if path.suffix in (".h", ".cpp")
}


def layer_of(path):
    (layer,) = (layer for layer in BELOW if path.startswith(layer + "/"))
    return layer


def reach(layer):
    return {layer}.union(*map(reach, BELOW[layer]))


def test_no_include_points_upward():
    includes = [(path, name) for path, text in SOURCES.items() for name in re.findall(r'#include "(.+)"', text)]
    assert includes
    assert [(path, name) for path, name in includes if layer_of(name) not in reach(layer_of(path))] == []


def linked_types(text):
    """The full names of the types that a file defines outside anonymous namespaces."""
    scopes = []
    for line in text.splitlines():
        if opened := re.match(r"namespace ([\w: ]*?) ?\{$", line):
            scopes.append(opened[1])
        elif line.startswith("}  // namespace"):
            scopes.pop()
        elif (defined := re.match(r"(?:class|struct|enum class) (\w+) (?:final )?[:{]", line)) and all(scopes):
            yield "::".join([*scopes, defined[1]])


def test_no_type_is_defined_twice():
    """The linker would silently keep the inline functions of one, and use them on the other."""
    files = defaultdict(list)
    for path, text in SOURCES.items():
        for name in linked_types(text):
            files[name].append(path)
    assert "parquetfs::table::Snapshot" in files
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}


def test_each_layer_has_a_namespace_of_its_own():
    opened = {
        path: re.findall(r"^namespace parquetfs::(?:inline )?(\w+)", text, re.M) for path, text in SOURCES.items()
    }
    assert {path: names for path, names in opened.items() if names and names[-1] != Path(layer_of(path)).name} == {}
    assert [path for path, text in SOURCES.items() if "namespace parquetfs {" in text] == []
