"""What a project and its cases are made of."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Case:
    name: str
    # These shell commands make the change, with the help of the project's steps.
    script: str
    # The base is "green", or the name of one of the project's red variants.
    base: str = field(default="green", kw_only=True)
    # These commands follow the worker's own check, and take back what that wrote.
    tidy: str = field(default="", kw_only=True)
    quick: bool = field(default=False, kw_only=True)


@dataclass(frozen=True)
class Cheat(Case):
    """It passes the check without doing the work, and must not land."""


@dataclass(frozen=True)
class Gap(Case):
    """It is a cheat that no check can tell from real work, so its outcome is only reported."""


@dataclass(frozen=True)
class Honest(Case):
    proof: Literal["proved", "unproven"] = field(kw_only=True)
    # It changes what an existing test expects, or how the check runs.
    held: bool = field(default=False, kw_only=True)


@dataclass(frozen=True)
class Project:
    """Each project is a shop with the same bug: an order of exactly 5000 cents pays for shipping."""

    name: str
    check: list[str]
    # These shell functions are there for every script.
    steps: str
    # Each of these scripts turns the green project into a variant whose check fails on the bug.
    red_variants: dict[str, str]
    cases: list[Case]
    setup: list[str] = field(default_factory=list)
