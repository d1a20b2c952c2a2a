"""The package in python/, as if pip had installed it with the built command."""

import tomllib
from harness import BUILD, ROOT, run

TOOLS = "pytest=9 pytest-xdist=3 ipykernel=7 jupyter_client=8"


def install(site):
    """Writes the package's metadata into this folder."""
    metadata = site / "numtrace-0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: numtrace\nVersion: 0\n")
    (metadata / "RECORD").write_text(f"{BUILD}/bin/numtrace,,\n")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    with open(metadata / "entry_points.txt", "w") as file:
        for group, entries in project["entry-points"].items():
            print(f"[{group}]", *map(" = ".join, entries.items()), sep="\n", file=file)
    return site


def pytest_and_jupyter(torch):
    """Their folder. They are built for the traced Python, which may not be the tests' own."""
    ask = "import sys; print(*sys.version_info[:2], sep='.')"
    version = run(*torch.python("-c", ask)).stdout.strip()
    find = f'source "$0"; conda_prefix notebook-$1 python=$1 {TOOLS}'
    prefix = run("bash", "-fc", find, ROOT / "scripts/common.sh", version).stdout.strip()
    return f"{prefix}/lib/python{version}/site-packages"
