"""Describes, as JSON, the stable interface of whichever kerneljudge is imported: the release's or today's."""

import inspect
import json
import sys
from enum import Enum, EnumType
from typing import Literal, get_args, get_origin, get_type_hints
from unittest import mock

import typer
from pydantic import BaseModel

import kerneljudge
from app.cli.main import main
from common.settings import Settings

_PROTOCOLS = ("__init__", "__enter__", "__exit__", "__aenter__", "__aexit__")


def describe_interface():
    described = {
        "commands": dict(_commands("kerneljudge", _command_line())),
        "settings": Settings.model_json_schema(),
        "settings_prefix": Settings.model_config["env_prefix"],
        "request": kerneljudge.GradeRequest.model_json_schema(),
        "result": kerneljudge.Result.model_json_schema(mode="serialization"),
        "names": {name: _exported(getattr(kerneljudge, name)) for name in kerneljudge.__all__},
    }
    return json.loads(json.dumps(described))


def _command_line():
    with (
        mock.patch.object(typer.Typer, "__call__", autospec=True) as started,
        mock.patch.object(sys, "argv", ["kerneljudge"]),
    ):
        main()
    return typer.main.get_command(started.call_args.args[0])


def _commands(name, command):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    named = {f"argument {place}": each for place, each in enumerate(arguments, 1)}
    for option in command.params:
        if option not in arguments:
            named |= dict.fromkeys([*option.opts, *option.secondary_opts], option)
    hints = get_type_hints(command.callback) if command.callback else {}
    yield name, {word: _flag(each, hints[each.name]) for word, each in named.items()}
    for word, inner in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {word}", inner)


def _flag(parameter, hint):
    return {
        "required": parameter.required,
        "default": parameter.default,
        "takes_value": not getattr(parameter, "is_flag", False),
        "repeats": parameter.multiple or parameter.nargs == -1,
        "choices": _choices(hint),
    }


def _choices(hint):
    if get_origin(hint) is Literal:
        return list(get_args(hint))
    if isinstance(hint, EnumType):
        return [member.value for member in hint]
    return [choice for inner in get_args(hint) for choice in _choices(inner)]


def _exported(thing):
    if not inspect.isclass(thing):
        return {"bases": [], "members": {"__call__": _member(thing)}}
    own = [base for base in thing.__mro__ if base.__module__.startswith("kerneljudge")]
    names = {name for base in own for name in vars(base) if not name.startswith("_") or name in _PROTOCOLS}
    if issubclass(thing, BaseModel):
        names -= set(dir(BaseModel))
    public = (*(getattr(kerneljudge, name) for name in kerneljudge.__all__), BaseModel, Enum)
    return {
        "bases": [base.__name__ for base in thing.__mro__ if base in public or base.__module__ == "builtins"],
        "members": {name: _member(getattr(thing, name)) for name in sorted(names)},
    }


def _member(member):
    if not inspect.isfunction(member):
        return {"value": member.value} if isinstance(member, Enum) else {}
    return {
        "awaited": inspect.iscoroutinefunction(member),
        "parameters": [
            {"name": each.name, "kind": each.kind.name}
            | ({} if each.default is each.empty else {"default": repr(each.default)})
            for each in inspect.signature(member).parameters.values()
        ],
    }
