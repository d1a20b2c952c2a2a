"""Which parts of the injected library may use which."""

import ast
import graphlib
import re

import pytest
from harness import ROOT

INJECT = ROOT / "inject"
MODULES = {f"_numtrace.{path.stem}": path for path in INJECT.glob("torch/python/_numtrace/*.py")}


def imported_names(path):
    """Imports inside functions count, and so do names that are kept for importlib."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path.name} has a relative import"
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Constant):
            yield node.value


def test_python_modules_import_each_other_in_no_circle():
    imports = {name: MODULES.keys() & imported_names(path) for name, path in MODULES.items()}
    assert "_numtrace.hooks" in imports["_numtrace.boot"]
    assert "_numtrace.inductor" in imports["_numtrace.hooks"]
    graphlib.TopologicalSorter(imports).prepare()  # Raises CycleError, which names the circle.


@pytest.mark.parametrize(
    ("folder", "uses"),
    [
        ("run", set()),
        ("cpython", set()),
        ("recorder", {"run"}),
        ("api", {"run", "recorder"}),
        ("cuda", {"run", "recorder"}),
        ("torch", {"run", "recorder", "cpython"}),
    ],
)
def test_a_folder_includes_only_those_below_it(folder, uses):
    sources = [path for path in (INJECT / folder).iterdir() if path.suffix in (".h", ".cpp")]
    text = "".join(path.read_text() for path in sources)
    assert set(re.findall(r'#include "inject/(\w+)/', text)) - uses == {folder}
