"""The member classes that a manifest can ask for. It names a kind, never code."""

from importlib import import_module
from typing import cast

from nadi_core.errors import ModelError
from nadi_core.members.base import Member

# Imported on demand, so that serving the shipped model never imports torch.
_CLASSES = {
    "linear": ("nadi_core.members.linear", "LinearMember"),
    "bayes": ("nadi_core.members.bayes", "BayesMember"),
    "cnn": ("nadi_core.members.cnn", "CnnMember"),
    "encoder": ("nadi_core.members.encoder", "EncoderMember"),
    "generative": ("nadi_core.members.generative", "GenerativeMember"),
    "context": ("nadi_core.members.context", "ContextMember"),
    "imported": ("nadi_core.members.imported", "ImportedMember"),
    "one-vs-rest": ("nadi_core.model.one_vs_rest", "OneVsRestMember"),
}


def member_class(kind: str) -> type[Member]:
    if kind not in _CLASSES:
        raise ModelError(f"Unknown kind of member {kind!r}; the kinds are {', '.join(_CLASSES)}.")
    module, name = _CLASSES[kind]
    try:
        return cast(type[Member], getattr(import_module(module), name))
    except ModuleNotFoundError as error:
        raise ModelError(
            f"A member of kind {kind!r} needs {error.name}: run `pip install -r requirements.txt` "
            'or `pip install ".[train]"` in a clone of nadi.'
        ) from error
