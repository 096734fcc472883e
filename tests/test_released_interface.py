"""Programs written against the released tfal keep working. formats/interface-0.1.0.json lists what they may use."""

import inspect
import json
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

import tfal
from tfal._internal.files import bundled
from tfal._internal.sampler_table import SAMPLERS
from tfal.cli import main
from tfal.reproduce import items

RELEASED = json.loads((Path(__file__).parent / "formats/interface-0.1.0.json").read_text(encoding="utf-8"))
VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


@pytest.mark.parametrize("name", RELEASED["names"])
def test_a_name_takes_its_arguments_in_their_places_with_their_defaults(name):
    found, released = resolve_name(name), RELEASED["names"][name]
    if released is None:
        assert found is not None
        return
    parameters = inspect.signature(found).parameters
    for place, (argument, kind, *default) in enumerate(released):
        parameter = parameters[argument]
        if kind == "POSITIONAL_OR_KEYWORD":
            assert (list(parameters).index(argument), parameter.kind.name) == (place, kind)
        if default:
            assert repr(parameter.default) == default[0]
    added = [each for argument, each in parameters.items() if argument not in [old[0] for old in released]]
    assert [each for each in added if each.default is each.empty and each.kind not in VARIADIC] == []


def public_names():
    modules = [(module.__name__, module.__all__) for module in (tfal.samplers, tfal.models)]
    exported = [f"{module}.{name}" for module, names in modules for name in names]
    classes = [name for name in ["tfal.ActiveLearner", *exported] if inspect.isclass(resolve_name(name))]
    members = [f"{name}.{member}" for name in classes for member in dir(resolve_name(name)) if member[0] != "_"]
    return {*RELEASED["names"], *exported, *members}


def test_every_public_name_has_a_docstring():
    found = {name: resolve_name(name) for name in public_names()}
    documentable = {name: each for name, each in found.items() if callable(each) or isinstance(each, property)}
    assert sorted(name for name, each in documentable.items() if not inspect.getdoc(each)) == []


def test_each_sampler_has_its_options():
    assert [
        name for name, options in RELEASED["sampler_options"].items() if set(options) - SAMPLERS[name].options
    ] == []


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_a_command_has_its_flags_and_their_choices(command, capsys):
    with pytest.raises(SystemExit):
        main([*command.split(), "--help"])
    words = set(re.findall(r"[\w-]+", capsys.readouterr().out))
    assert {word for flag, choices in RELEASED["flags"][command].items() for word in (flag, *choices)} <= words


@pytest.mark.parametrize("name", RELEASED["items"])
def test_an_item_is_in_its_section_and_takes_its_settings(name):
    item, released = items.catalogue()[name], RELEASED["items"][name]
    assert item.section == released["section"]
    for key, values in released["settings"].items():
        assert hasattr(item.protocol, key)
        assert all(item.at(scale, {key: value}) for value in values for scale in items.SCALES)


@pytest.mark.parametrize("script", RELEASED["scripts"])
def test_a_script_runs_and_makes_its_items(script, python, tmp_path):
    said = python(bundled("experiments") / script, "--show-protocol", cwd=tmp_path).stdout
    assert set(RELEASED["scripts"][script]) <= set(re.findall(r"^(\S+) at quick scale", said, re.MULTILINE))
