"""Make a suite of your own: configuration, claims, snapshots and a CI workflow."""

import argparse
import json
from importlib.metadata import distributions

from harness import __version__
from harness.commands import user_path
from harness.paths import FIXTURES, SHIPPED
from harness.runtime.files import write_new

_SUFFIX = ".template"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=user_path, help="Files that it already has are left as they are.")


def run(args: argparse.Namespace) -> int:
    starter = FIXTURES / "project"
    files = {
        str(path.relative_to(starter)).removesuffix(_SUFFIX): path.read_bytes()
        for path in sorted(starter.rglob(f"*{_SUFFIX}"))
    }
    files["requirements.txt"] = _requirement().encode()
    files |= {
        str(path.relative_to(SHIPPED)): path.read_bytes() for path in SHIPPED.glob("snapshots/*/*/*.csv")
    }
    for name, content in files.items():
        if not write_new(args.folder / name, content):
            print(f"Kept your {args.folder / name}")
    print(f"Next: run `pytest -n auto` in {args.folder}. Add your models and data to its miqyas.toml.")
    return 0


def _requirement() -> str:
    """Where this installation came from, so that the workflow installs the same one."""
    origins = [json.loads(own.read_text("direct_url.json") or "{}") for own in distributions(name="miqyas")]
    for origin in origins:
        if "vcs_info" in origin and not origin["url"].startswith("file:"):
            return f"miqyas @ git+{origin['url']}@{origin['vcs_info']['commit_id']}\n"
    return (
        "# Miqyas is not on a package index. For CI, "
        "put its wheel in vendor/ (`pip wheel --no-deps -w vendor\n"
        "# CHECKOUT`), or replace the last line with: miqyas @ git+https://HOST/OWNER/miqyas@COMMIT\n"
        f"./vendor/miqyas-{__version__}-py3-none-any.whl\n"
    )
