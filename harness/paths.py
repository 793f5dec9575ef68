"""Where the shipped claims and fixtures are, and where downloads and the store go by default."""

from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parent
SHIPPED = _PACKAGE if (_PACKAGE / "fixtures").is_dir() else _PACKAGE.parent
"""Inside the package in a wheel; beside it in a checkout."""

FIXTURES = SHIPPED / "fixtures"
EVALS = SHIPPED / "evals"


def cache_folder(name: str) -> Path:
    return user_cache_path("miqyas") / name
