"""Puts the claims, fixtures and snapshots inside the wheel's one package. A checkout keeps them beside it."""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ShipBeside(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            build_data["force_include"] |= {
                name: f"harness/{name}" for name in ("evals", "fixtures", "snapshots")
            }
