"""What programs written against a release can depend on, as lists of names."""

import enum
import importlib
import inspect

import msgspec

PUBLIC_MODULES = ["providers", "providers.testing", "decide_client", "decide_client.testing", "decide_client.langgraph"]


def routes(document):
    """Each operation and its parameters, from an OpenAPI document."""
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            yield f"{method.upper()} {path}"
            for parameter in operation.get("parameters", []):
                yield f"{method.upper()} {path} {parameter['in']}:{parameter['name']}"


def fields(document):
    for name, schema in document["components"]["schemas"].items():
        yield from (f"{name}.{field}" for field in schema.get("properties", {}))


def metrics(samples):
    return {f"{sample.name}{{{','.join(sorted(sample.labels))}}}" for sample in samples}


def commands(group, context):
    for name in group.list_commands(context):
        yield name
        for parameter in group.get_command(context, name).params:
            yield from (f"{name} {flag}" for flag in parameter.opts + parameter.secondary_opts if flag[0] == "-")


def file_keys(kind, path):
    """The dotted keys of a file, from its `msgspec.inspect` type."""
    if isinstance(kind, msgspec.inspect.StructType):
        for field in kind.fields:
            yield f"{path}.{field.encode_name}"
            yield from file_keys(field.type, f"{path}.{field.encode_name}")
    for member in getattr(kind, "types", ()):
        yield from file_keys(member, path)
    for attribute in ("value_type", "item_type"):
        if hasattr(kind, attribute):
            yield from file_keys(getattr(kind, attribute), f"{path}.*")


def exports():
    for module in map(importlib.import_module, PUBLIC_MODULES):
        own = [name for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        for name in _public(getattr(module, "__all__", own)):
            yield from _members(f"{module.__name__}.{name}", getattr(module, name))


def _members(path, value):
    yield path
    if inspect.isfunction(value):
        yield from (f"{path}({name})" for name in inspect.signature(value).parameters)
    elif isinstance(value, enum.EnumType):
        yield from (f"{path}.{name}" for name in value.__members__)
    elif inspect.isclass(value):
        for name in ["__init__", *_public(dir(value))]:
            member = inspect.getattr_static(value, name, None)
            yield from _members(f"{path}.{name}", member if inspect.isfunction(member) else None)


def _public(names):
    return [name for name in names if not name.startswith("_")]
