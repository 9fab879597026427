"""Finds what a change to a JSON schema would break for a program written against the older one."""

from dataclasses import dataclass
from functools import reduce

_UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
_LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems")
_INSIDE = ("items", "additionalProperties", "propertyNames")


@dataclass(frozen=True)
class Schemas:
    """The two documents in which references are looked up."""

    released: dict
    today: dict

    def in_request(self, old, new, where):
        """All that the release accepted is still accepted, with the same defaults."""
        if old.get("default") is not None and old["default"] != new.get("default"):
            yield f"{where}: the default is no longer {old['default']!r}"
        for sent in _choices(self.released, old):
            fits = [each for each in _choices(self.today, new) if _includes(each, sent)]
            if not fits:
                yield f"{where}: {_shown(sent)} is no longer accepted"
                continue
            for name in set(fits[0].get("required", [])) - set(sent.get("required", [])):
                yield f"{where}.{name}: is now required"
            for bound in (*_UPPER, *_LOWER):
                if _is_tighter(bound, fits[0], sent):
                    yield f"{where}: {bound} is tighter"
            yield from _in_parts(self.in_request, sent, fits[0], where)

    def in_response(self, old, new, where):
        """Nothing is answered that the release could not have answered, apart from further fields."""
        for answered in _choices(self.today, new):
            fits = [each for each in _choices(self.released, old) if _includes(each, answered)]
            if not fits:
                yield f"{where}: {_shown(answered)} is new"
                continue
            for name in set(fits[0].get("required", [])) - set(answered.get("required", [])):
                yield f"{where}.{name}: may be missing"
            yield from _in_parts(self.in_response, fits[0], answered, where)


def _in_parts(compare, old, new, where):
    for name, field in old.get("properties", {}).items():
        if name in new.get("properties", {}):
            yield from compare(field, new["properties"][name], f"{where}.{name}")
        else:
            yield f"{where}.{name}: is gone"
    for part in _INSIDE:
        if isinstance(old.get(part), dict):
            yield from compare(old[part], new[part] if isinstance(new.get(part), dict) else {}, f"{where}[]")


def _choices(document, schema):
    if "$ref" in schema:
        return _choices(document, reduce(dict.get, schema["$ref"].split("/")[1:], document))
    if members := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return [choice for member in members for choice in _choices(document, member)]
    if values := [schema["const"]] if "const" in schema else schema.get("enum"):
        return [{"type": schema.get("type"), "const": value} for value in values]
    return [schema]


def _includes(wide, narrow):
    if "const" in wide:
        return wide["const"] == narrow.get("const")
    kinds = wide.get("type"), narrow.get("type")
    return kinds[0] in (None, kinds[1]) or kinds == ("number", "integer")


def _is_tighter(bound, new, old):
    if bound not in new or bound not in old:
        return bound in new
    return new[bound] < old[bound] if bound in _UPPER else new[bound] > old[bound]


def _shown(schema):
    return schema.get("const", schema.get("type", "any value"))
