"""Recipes: which members to train, on what, and how to join them."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt

from nadi_core.ensemble.combining import Rule
from nadi_core.errors import InputError, require_known_format
from nadi_core.support.validation import checked, parse_yaml
from nadi_core.text.batches import Part
from nadi_core.training.ensembling.search import Search
from nadi_core.training.job import read_settings, setting_names
from nadi_core.training.stages import DataMode

FORMAT_VERSION = 1
BUILT_IN = Path(__file__).parent.parent / "resources" / "recipes"
_RECIPE_OPTIONS = ("rule", "search", "early_without")
_MEMBER_OPTIONS = ("seeds", "data", "reads", "counted")


@dataclass(frozen=True)
class MemberRecipe:
    """One entry under `members`. It gives a member for each of its seeds."""

    name: Annotated[str, Field(pattern=r"^\w[\w+-]*$")]
    kind: str
    settings: dict[str, Any] = field(default_factory=dict)
    seeds: Annotated[tuple[NonNegativeInt, ...], Field(min_length=1)] = (0,)
    data: DataMode = "joined"
    # A member that reads `names` or `with-names` votes only under `--use-names`.
    reads: Part = "all"
    # If not, its vote is shown but has no weight, and costs no time where it is not shown.
    counted: bool = True

    def __post_init__(self) -> None:
        if len(set(self.seeds)) < len(self.seeds):
            raise InputError(f"A seed of {self.name} is repeated.")

    @property
    def all_settings(self) -> dict[str, Any]:
        """The checked `settings`, with the kind's defaults for those that are not given."""
        return asdict(read_settings(self.kind, self.settings))

    @property
    def runs(self) -> dict[str, int]:
        """The seed of each member that this entry gives, by the member's name."""
        if len(self.seeds) == 1:
            return {self.name: self.seeds[0]}
        return {f"{self.name}-{seed}": seed for seed in self.seeds}


@dataclass(frozen=True)
class Recipe:
    """A recipe file's contents. docs/training.md describes each key."""

    format: Literal[1]
    members: Annotated[tuple[MemberRecipe, ...], Field(min_length=1)]
    name: str = "recipe"
    description: str = ""
    rule: Rule = "probabilities"
    search: Search | None = None
    presets: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # The data to use where none is given: each stage's files or workspace corpora, in order.
    stages: dict[str, tuple[str, ...]] = field(default_factory=dict)
    dev: str | None = None
    # Labels whose rows are left out of every corpus but the last.
    early_without: tuple[str, ...] = ()
    # Sections of the model's card.
    notes: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        names = [name for member in self.members for name in member.runs]
        repeated = [name for name in names if names.count(name) > 1]
        if repeated:
            raise InputError(f"Two members of {self.name} are named {repeated[0]!r}.")
        for preset, chosen in self.presets.items():
            unknown = set(chosen) - {member.name for member in self.members}
            if unknown:
                raise InputError(f"The preset {preset!r} names no member in {min(unknown)!r}.")

    @property
    def runs(self) -> dict[str, MemberRecipe]:
        """Each member of the model by name, with the entry that it is one seed of."""
        return {name: member for member in self.members for name in member.runs}

    def preset_runs(self, preset: str) -> list[str]:
        """Return the names of a preset's members, with one for each seed."""
        return [name for name, member in self.runs.items() if member.name in self.presets[preset]]


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.yaml"))


def load_recipe(source: str | PathLike[str], overrides: Iterable[str] = ()) -> Recipe:
    """Read a built-in recipe by name, or a YAML file, and check every member's settings.

    An override is `SETTING=VALUE` for every member that has the setting, or `MEMBER.SETTING=VALUE`.
    """
    return with_overrides(read_recipe(source), overrides)


def with_overrides(recipe: Recipe, overrides: Iterable[str]) -> Recipe:
    """Apply overrides as `load_recipe` does, and check the resulting settings."""
    for override in overrides:
        recipe = _overridden(recipe, override)
    for member in recipe.members:
        read_settings(member.kind, member.settings)
    return recipe


def read_recipe(source: str | PathLike[str]) -> Recipe:
    """Read a recipe without checking its members' settings, which would import their trainers."""
    path = BUILT_IN / f"{source}.yaml" if source in built_in_names() else Path(source)
    if not path.is_file():
        raise InputError(
            f"{source} is neither a file nor a recipe; the recipes are "
            f"{', '.join(built_in_names())}."
        )
    stored = parse_yaml(path.read_bytes(), path.name)
    if not isinstance(stored, dict):
        raise InputError(f"{path.name} is not a recipe: it needs `format` and `members`.")
    if isinstance(stored.get("format"), int):
        require_known_format(stored["format"], FORMAT_VERSION, path.name)
    if isinstance(stored.get("stages"), dict):
        stored["stages"] = {
            str(name): [files] if isinstance(files, str) else files
            for name, files in stored["stages"].items()
        }
    recipe = checked(Recipe, {"name": path.stem} | stored, path.name)

    def located(name: str) -> str:
        return str(path.parent / name) if (path.parent / name).is_file() else name

    stages = {name: tuple(map(located, files)) for name, files in recipe.stages.items()}
    return replace(recipe, stages=stages, dev=recipe.dev and located(recipe.dev))


def _overridden(recipe: Recipe, override: str) -> Recipe:
    target, equals, text = override.partition("=")
    if not equals:
        raise InputError(f"Write {override!r} as SETTING=VALUE or MEMBER.SETTING=VALUE.")
    value = parse_yaml(text, repr(override))
    name, _, setting = target.strip().rpartition(".")
    if not name and setting in _RECIPE_OPTIONS:
        return checked(Recipe, vars(recipe) | {setting: value}, repr(override))
    members = [member for member in recipe.members if name in ("", member.name)]
    if not members:
        names = ", ".join(member.name for member in recipe.members)
        raise InputError(f"{recipe.name} has no member {name!r}; it has {names}.")
    options = {m.name: [*setting_names(m.kind), *_MEMBER_OPTIONS] for m in members}
    changed = {
        member.name: checked(MemberRecipe, _with_setting(member, setting, value), repr(override))
        for member in members
        if setting in options[member.name]
    }
    if not changed:
        known = ", ".join(sorted({option for each in options.values() for option in each}))
        raise InputError(f"Unknown setting {setting!r}; {name or recipe.name} has {known}.")
    return replace(recipe, members=tuple(changed.get(m.name, m) for m in recipe.members))


def _with_setting(member: MemberRecipe, setting: str, value: object) -> dict[str, object]:
    if setting not in _MEMBER_OPTIONS:
        return vars(member) | {"settings": member.settings | {setting: value}}
    one_seed = setting == "seeds" and isinstance(value, int)
    return vars(member) | {setting: [value] if one_seed else value}
