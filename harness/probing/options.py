"""What is probed: prompts, tasks and splits."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from harness.core.errors import InputError
from harness.core.options import Slicing, Strict
from harness.core.templates import Template

Site = Literal["prompt-final", "target-final", "target-mean"]
Name = Annotated[str, BeforeValidator(lambda name: str(name).strip().lower())]

RANDOM, SURFACE, LEMMA, ROOT = "random", "surface-heldout", "lemma-heldout", "root-heldout"
TASKS = ("pos", "gender", "number")
PROMPTS = ("full", "free")
STANDARD_RIVALS = ("majority", "lookup", "char-ngram", "pattern")
"""The rivals that are fitted under every split, and frozen in snapshots."""


class PromptEntry(Strict):
    template: str
    interfaces: dict[str, Site] = Field(default_factory=dict)
    """By default all three sites, each named after the prompt."""


class ProbingOptions(Slicing):
    prompt: tuple[str, ...] = ()
    """A probing prompt: full, free, sentence or your own. Repeatable; replaces full and free."""
    task: tuple[Name, ...] = ()
    """A column to probe for, such as case. Repeatable; replaces pos, gender and number."""
    split: tuple[Annotated[Name, Field(pattern=r"^(random|.+-heldout)$")], ...] = ()
    """One more split, COLUMN-heldout, such as pattern-heldout. Repeatable."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Interface:
    prompt: str
    site: Site


@dataclass(frozen=True, slots=True, kw_only=True)
class Axes:
    """The prompts, interfaces, tasks and splits asked for. A data set may not support them all."""

    prompts: Mapping[str, Template]
    interfaces: Mapping[str, Interface]
    tasks: tuple[str, ...]
    splits: tuple[str, ...]

    @property
    def lexical_splits(self) -> tuple[str, ...]:
        return tuple(split for split in self.splits if split not in (RANDOM, SURFACE))

    def by_name(self) -> dict[str, Sequence[str]]:
        """The values of each axis, by the name of the argument that a claim or a check takes."""
        axes = {
            "prompt": self.prompts,
            "interface": self.interfaces,
            "task": self.tasks,
            "split": self.splits,
        }
        return {name: list(values) for name, values in axes.items()} | {"lexical_split": self.lexical_splits}


def headline_split(splits: Iterable[str]) -> str:
    """The split that leads: by lemma, else by root, by a column of the user's, by surface, or random."""
    return min(splits, key=lambda split: {LEMMA: 0, ROOT: 1, SURFACE: 3, RANDOM: 4}.get(split, 2))


def axes(options: ProbingOptions, registry: Mapping[str, PromptEntry]) -> Axes:
    prompts: dict[str, Template] = {}
    interfaces: dict[str, Interface] = {}
    for name in dict.fromkeys(options.prompt or PROMPTS):
        if name not in registry:
            raise InputError(f"--prompt={name}: no such prompt. There are: {', '.join(registry)}.")
        prompts[name] = Template(registry[name].template)
        if prompts[name].fields.count("target") != 1:
            raise InputError(
                f"The prompt {name} must have {{target}} exactly once: its states are read there."
            )
        sites: tuple[Site, ...] = ("prompt-final", "target-final", "target-mean")
        for interface, site in (
            registry[name].interfaces or {f"{name}-{site}": site for site in sites}
        ).items():
            if interface in (*interfaces, *STANDARD_RIVALS):
                raise InputError(
                    f"The prompt {name} calls an interface {interface}, a name that is taken. Rename it."
                )
            interfaces[interface] = Interface(prompt=name, site=site)
    return Axes(
        prompts=prompts,
        interfaces=interfaces,
        tasks=tuple(dict.fromkeys(options.task or TASKS)),
        splits=tuple(dict.fromkeys((RANDOM, SURFACE, LEMMA, ROOT, *options.split))),
    )
