"""The registry of the kinds of member, which serving, training and deploying all read.

A model's manifest names a kind and never any code, so opening a model cannot run a stranger's code.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from pkgutil import resolve_name
from typing import Any, cast

from nadi_core.errors import ModelError
from nadi_core.members.base import Member

# A member that holds training tweets keeps them under this name, and its model may be private.
TWEETS_FILE = "tweets.json"

_TRANSFORMERS = ("torch", "transformers")
_LOOP = ("torch", "accelerate")
_ONNX = (*_LOOP, "onnx", "onnxscript")


@dataclass(frozen=True)
class Kind:
    """Where the code of one kind of member is, and which packages it needs.

    Code is named as `module:name` and imported on demand, so that serving can do without torch.
    `member` is the class that serves. `fit` is the function that trains one from a `Job` and
    `settings`. The annotation of `settings` is the dataclass of what a recipe may set.
    """

    member: str
    fit: str | None = None
    # The packages of the `train` extra that serving needs, and those that only training needs.
    to_serve: tuple[str, ...] = ()
    to_train: tuple[str, ...] = ()
    # For a kind that wraps other members: its JSON file, which gives the `kind` of each.
    index: str | None = None
    # Raise this with any change that gives other weights from the same settings, data and seed.
    # Members and checkpoints of another version are then trained afresh, and not reused.
    version: int = 1


KINDS = {
    "table": Kind(
        "members.table.member:TableMember",
        "training.trainers.table.fitting:fit",
        to_train=("torch",),
    ),
    "linear": Kind("members.linear:LinearMember", "training.trainers.linear:fit"),
    "bayes": Kind("members.bayes:BayesMember", "training.trainers.bayes:fit", to_train=_ONNX),
    "cnn": Kind("members.cnn:CnnMember", "training.trainers.cnn:fit", to_train=_ONNX),
    "encoder": Kind(
        "members.transformers.encoder:EncoderMember",
        "training.trainers.fine_tuning:fit_encoder",
        _TRANSFORMERS,
        _LOOP,
    ),
    "generative": Kind(
        "members.transformers.generative:GenerativeMember",
        "training.trainers.fine_tuning:fit_generative",
        _TRANSFORMERS,
        _LOOP,
    ),
    "context": Kind(
        "members.transformers.retrieved_context:ContextMember",
        "training.trainers.fine_tuning:fit_context",
        _TRANSFORMERS,
        _LOOP,
    ),
    "imported": Kind("members.transformers.imported:ImportedMember", to_serve=_TRANSFORMERS),
    "one-vs-rest": Kind(
        "members.one_vs_rest:OneVsRestMember",
        "training.trainers.one_vs_rest:fit",
        index="classifiers.json",
    ),
    "tuned": Kind("model.tuned:TunedMember", index="tuned.json"),
}


def member_class(kind: str) -> type[Member]:
    """Return the class that serves a kind, after checking that its packages are installed."""
    entry = known_kind(kind)
    _require(entry.to_serve, f"A member of kind {kind!r}")
    return cast(type[Member], resolve_name(f"nadi_core.{entry.member}"))


def fit_function(kind: str) -> Callable[[Any, Any], Member]:
    """Return the function that trains a kind, after checking that its packages are installed."""
    entry = known_kind(kind)
    if entry.fit is None:
        raise ModelError(f"A recipe cannot train a member of kind {kind!r}.")
    _require((*entry.to_serve, *entry.to_train), f"Training a member of kind {kind!r}")
    return cast(Callable[[Any, Any], Member], resolve_name(f"nadi_core.{entry.fit}"))


def known_kind(kind: str) -> Kind:
    if kind not in KINDS:
        raise ModelError(f"Unknown kind of member {kind!r}; the kinds are {', '.join(KINDS)}.")
    return KINDS[kind]


def _require(packages: Iterable[str], user: str) -> None:
    for package in packages:
        try:
            import_module(package)
        except ImportError as error:
            raise ModelError(
                f'{user} needs {error.name or package}: run `pip install ".[train]"` '
                "in a clone of nadi."
            ) from error
