"""The fields of a JSON schema, by their paths. The names of classes play no part."""

import json

from tests.compatibility.surface.facts import READ_BY_USERS, REQUIRED, path


def fields(name, schema, *, read=False, root=None):
    """`read` says that programs read the value. `root` is what `$ref` points into."""
    root = root or schema

    def walk(name, schemas, required, enclosing):
        options = [option for schema in schemas for option in _options(schema, root)]
        traits = {trait for option in options for trait in _traits(option)}
        yield name, traits | ({REQUIRED} if required else set()) | marks
        fresh = [option for option in options if id(option) not in enclosing]
        enclosing = enclosing | set(map(id, fresh))
        members = {}
        for option in fresh:
            tag = _tag(option) if len(options) > 1 else None
            if tag:
                yield from walk(path(name, tag), [option], False, enclosing - {id(option)})
                continue
            for key, member in _members(option):
                members.setdefault(key, []).append(member)
        objects = [option for option in fresh if "properties" in option]
        for key, found in members.items():
            needed = bool(objects) and all(key in o.get("required", ()) for o in objects)
            yield from walk(path(name, key), found, needed, enclosing)

    marks = {READ_BY_USERS} if read else set()
    return dict(walk(name, [schema], False, frozenset()))


def _options(schema, root):
    if not isinstance(schema, dict):
        return []
    if reference := schema.get("$ref"):
        target = root
        for step in reference.split("/")[1:]:
            target = target[step]
        return _options(target, root)
    if "type" not in schema and (union := schema.get("anyOf") or schema.get("oneOf")):
        return [option for member in union for option in _options(member, root)]
    return [schema]


def _tag(option):
    """What tells an object from the others of a tagged union."""
    for key in ("kind", "type", "action"):
        if "const" in (field := option.get("properties", {}).get(key, {})):
            return f"({key}={field['const']})"
    return None


def _traits(option):
    if "type" in option:
        yield f"type {option['type']}"
    for choice in [option["const"]] if "const" in option else option.get("enum", ()):
        yield f"choice {json.dumps(choice)}"


def _members(option):
    yield from option.get("properties", {}).items()
    if isinstance(items := option.get("items"), dict):
        yield "[]", items
    for index, item in enumerate(option.get("prefixItems", ())):
        yield f"[{index}]", item
    for value in (
        option.get("additionalProperties"),
        *option.get("patternProperties", {}).values(),
    ):
        if isinstance(value, dict):
            yield "{}", value
