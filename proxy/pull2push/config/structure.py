"""Structuring TOML's values by their types with cattrs: nothing is coerced, and a mistake names its key.

A table is a TypedDict. In `Annotated[kind, rule]` the rule gets the structured value, and returns it in its
normal form or raises UserError.
"""

import math
from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, TypedDict, get_args, get_origin, get_type_hints, is_typeddict

from cattrs import BaseValidationError, ClassValidationError, Converter, ForbiddenExtraKeysError
from cattrs.cols import homogenous_tuple_structure_factory, mapping_structure_factory
from cattrs.gen.typeddicts import make_dict_structure_fn

from pull2push.home import UserError

_EXPECTED: dict[Any, str] = {
    bool: "true or false",
    int: "a whole number, 0 or more, without quotes",
    float: "a number, 0 or more, without quotes",
    str: "a string",
    str | None: "a string",
    tuple[str, ...]: 'a list of strings, such as ["a", "b"]',
    dict[str, str]: 'a table of strings, such as { ".a" = "b" }',
}


def table(name: str, kinds: Mapping[str, Any], **rules: Callable[[Any], Any]) -> Any:
    """The type of a table in which every key may be left out."""
    keys = {key: Annotated[kind, rules[key]] if key in rules else kind for key, kind in kinds.items()}
    return TypedDict(name, keys, total=False)  # type: ignore[operator]


def unknown(what: str, word: str, valid: Collection[str]) -> str:
    nearest = get_close_matches(word[:80].lower(), valid, n=1, cutoff=0.55)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(valid)}."
    return f"unknown {what} {word[:80]!r}. {hint}"


def structure(value: Any, shape: Any, misplaced: Callable[[str, Any], str | None]) -> dict[str, Any]:
    """Raises UserError for the first mistake. `misplaced` may know where a table's unknown key belongs."""
    try:
        structured: dict[str, Any] = _converter.structure(value, shape)
        return structured
    except BaseValidationError as group:
        error: BaseException = group
    keys = list[str]()
    while isinstance(error, BaseValidationError):
        noted, others = error.group_exceptions()  # type: ignore[attr-defined]
        if others:
            error = others[0]
        elif _bare(shape) in _EXPECTED:  # the whole list or table is described, not its item
            error = noted[0][0]
        else:
            is_table, (error, note) = isinstance(error, ClassValidationError), noted[0]
            keys.append((note.name if is_table else note.index)[:80])
            shape = _keys(shape)[note.name] if is_table else get_args(_bare(shape))[1]
    if isinstance(error, ForbiddenExtraKeysError):
        key = min(error.extra_fields)
        cause = misplaced(key, _bare(shape)) or unknown("key", key, _keys(shape))
    elif isinstance(error, UserError):
        cause = str(error)
    else:
        cause = f"must be {_EXPECTED.get(_bare(shape), 'a table')}."
    raise UserError(f"{'.'.join(keys)}: {cause}" if keys else cause) from error


def _bare(shape: Any) -> Any:
    return get_args(shape)[0] if get_origin(shape) is Annotated else shape


def _keys(shape: Any) -> dict[str, Any]:
    return get_type_hints(_bare(shape), include_extras=True)


def _exactly(value: Any, kind: type) -> Any:
    # Left alone, cattrs would turn "false" into True, 1.5 into 1, and a string into its letters.
    if type(value) is not kind and (kind, type(value)) != (float, int):
        raise TypeError
    if (kind is str and "\0" in value) or (kind in (int, float) and not 0 <= float(value) < math.inf):
        raise ValueError
    return value


def _hook(shape: Any) -> Callable[[Any, Any], Any]:
    if get_origin(shape) is Annotated:
        kind, rule = get_args(shape)
        return lambda value, _: rule(_converter.structure(value, kind))
    usual: Callable[[Any, Any], Any]
    if is_typeddict(shape):
        usual = make_dict_structure_fn(shape, _converter, _cattrs_forbid_extra_keys=True)
    elif get_origin(shape) is dict:
        usual = mapping_structure_factory(shape, _converter)
    else:
        usual = homogenous_tuple_structure_factory(shape, _converter)
    written_as = list if get_origin(shape) is tuple else dict
    return lambda value, _: usual(_exactly(value, written_as), shape)


_COMPOSITE: tuple[object, ...] = (Annotated, dict, tuple)
_converter = Converter()
for _kind in (bool, int, float, str):
    _converter.register_structure_hook(_kind, _exactly)
_converter.register_structure_hook_factory(
    lambda shape: is_typeddict(shape) or get_origin(shape) in _COMPOSITE, _hook
)
