"""Which model names may become metric labels and usage rows.

A caller can name any model, and some providers echo the name, so a reply alone does not show that a model exists.
"""

from gateway.upstream.call import Call
from gateway.upstream.connection import Target

UNCONFIRMED = "other"


def is_trusted(call: Call, target: Target) -> bool:
    """Whether the name that is asked for comes from the config, or is one that the adapter knows."""
    provider = target.connection.provider
    if target.model == provider.model or call.model_is_configured:
        return True
    canonical = provider.canonical(target.model)
    return canonical in provider.known_models and target.model == provider.model_for(canonical)


def counted_name(call: Call, target: Target, model: str) -> str:
    """The name under which to count a call to this target, which was asked for or answered by `model`."""
    if is_trusted(call, target) or model in target.connection.answering.values():
        return model
    return UNCONFIRMED
