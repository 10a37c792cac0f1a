"""The recipes by name, and from the keywords of `DualHGCN` to the settings of one."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from dualhgcn_np.embedding.default import recipe as default
from dualhgcn_np.embedding.paper import recipe as paper
from dualhgcn_np.embedding.recipe import Recipe
from dualhgcn_np.embedding.sequence import recipe as sequence
from dualhgcn_np.embedding.settings import Settings, TypeNames, checked
from dualhgcn_np.errors import InputError
from dualhgcn_np.graph.clock import NEXT, duration
from dualhgcn_np.graph.multiplex import MultiplexGraph

RECIPES: dict[str, Recipe] = {"paper": paper.RECIPE, "default": default.RECIPE, "sequence": sequence.RECIPE}
PRESETS = "paper", "default"
SETTING_NAMES = tuple(dict.fromkeys(f.name for recipe in RECIPES.values() for f in fields(recipe.settings)))


def recipe_of(settings: Settings) -> Recipe:
    return RECIPES[settings.preset]


def resolve(params: Mapping[str, Any], graph: MultiplexGraph | None = None) -> Settings:
    """The preset's settings, overridden by those of `params` that are not None.

    With a graph the defaults follow its size, and types and horizon are checked against it.
    """
    preset, horizon = params.get("preset"), params.get("horizon")
    if not isinstance(preset, str) or preset not in RECIPES:
        raise InputError(f"preset must be {' or '.join(map(repr, PRESETS))}, not {preset!r}")
    is_next = isinstance(horizon, str) and horizon.strip().lower() == NEXT
    recipe = RECIPES["sequence" if is_next and preset == "default" else preset].settings
    given = {name: checked(name, params[name]) for name in SETTING_NAMES if params.get(name) is not None}
    for name in sorted(given.keys() - {field.name for field in fields(recipe)}):
        raise InputError(f"the {recipe.preset} network has no setting {name!r}")
    if is_next:
        given["horizon"] = NEXT
    if graph is None:
        return recipe(**given)
    if horizon is not None and graph.events.times is None:
        raise InputError(f"the horizon {horizon!r} needs events with times, and these have none")
    if horizon is not None and not is_next:
        given["horizon"] = duration(horizon, graph.dated)
    given["target"], given["avoid"] = chosen_types(graph, given.get("target"), given.get("avoid"))
    return recipe(**recipe.sized(graph) | given)


def keywords(settings: Settings) -> dict[str, Any]:
    """The inverse of `resolve`."""
    return {"preset": settings.preset if settings.preset in PRESETS else "default", **asdict(settings)}


def chosen_types(graph: MultiplexGraph, target: Any, avoid: Any) -> tuple[TypeNames, TypeNames]:
    """Both as the graph spells them: None, one name, or a tuple of several."""
    targets, avoided = (
        [] if names is None else [graph.types[t] for t in np.flatnonzero(graph.type_mask(names))]
        for names in (target, avoid)
    )
    for name in sorted({*targets} & {*avoided}):
        raise InputError(f"the type {name!r} cannot be both a target and avoided")
    counts = np.bincount(graph.events.types, minlength=len(graph.types))
    present = {name for name, count in zip(graph.types, counts, strict=True) if count}
    if targets and not present & {*targets}:
        raise InputError(f"the target type {targets[0]!r} has no edges to learn from")
    if not present - {*avoided}:
        raise InputError("every event is of an avoided type, so there is nothing to learn from")
    return _one_or_several(targets), _one_or_several(avoided)


def _one_or_several(names: list[str]) -> TypeNames:
    return names[0] if len(names) == 1 else tuple(names) or None
