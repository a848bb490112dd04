"""The process of a target in Python: `serve MODULE:CLASS [CHECKOUT]`."""

import sys
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

from labproof_fuzzer.targets.building import checkout_label
from labproof_fuzzer.targets.cluster import Cluster


def main(name: str, checkout: str | None = None) -> None:
    if checkout:
        sys.dont_write_bytecode = True
        sys.path[:0] = (checkout, str(Path(checkout, "src")))
    cluster: type[Cluster] = resolve_name(name)
    if checkout:
        # Falling back on the installed library would pass a checkout that was never run.
        if cluster.package is None:
            sys.exit(f"{name} must name its library in `package` to be run on a checkout")
        origin = Path(import_module(cluster.package).__file__ or "")
        if not {origin.parent, origin.parent.parent} & set(map(Path, sys.path[:2])):
            sys.exit(f"{checkout} is no checkout of {cluster.package}: it has no such package")
        files = origin.parent.rglob("*.py") if origin.stem == "__init__" else [origin]
        cluster.library += f" {checkout_label(files)}"
    cluster.serve()


if __name__ == "__main__":
    main(*sys.argv[1:])
