"""What a new model's manifest and card say of its data and its dev scores."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from nadi_core.analysis.metrics import macro_f1
from nadi_core.corpus import Corpus
from nadi_core.ensemble.calibration import DevLogits
from nadi_core.ensemble.combining import Combiner
from nadi_core.ensemble.search import FOLDS, cross_validated_f1

DEV_SCORES = "Dev scores"
LEFT_OUT = "Left out"
ORIGIN = "Origin"


def source_name(source: str) -> str:
    """A hub name as it is, and a folder without the path to it."""
    folder = Path(source).expanduser()
    return folder.resolve().name if folder.is_dir() else source


def describe_corpus(corpus: Corpus, role: str) -> dict[str, Any]:
    name = f"{corpus.name} (model-written)" if corpus.model_written else corpus.name
    return {"name": name, "role": role, "rows": len(corpus), "fingerprint": corpus.fingerprint}


def bullets(sentences: Iterable[str]) -> str:
    return "\n".join(f"- {sentence}" for sentence in sentences)


def dev_report(pool: DevLogits, chosen: Combiner, choose: Callable[[DevLogits], Combiner]) -> str:
    """A Markdown table of each member's and the model's macro-F1. `chosen` is `choose(pool)`."""
    figures = {}
    for name, logits in pool.logits.items():
        title = name if name in chosen.weights else f"{name} (not chosen)"
        figures[title] = macro_f1(pool.gold, logits.argmax(axis=1))
    figures["The model, fitted on dev"] = macro_f1(pool.gold, chosen(pool.logits).argmax(axis=1))
    figures["The model, cross-validated"] = cross_validated_f1(pool, choose)
    width = max(map(len, figures))
    lines = [
        f"| {'':{width}} | Macro-F1 |",
        f"|{'-' * (width + 2)}|---------:|",
        *(f"| {title:{width}} | {100 * f1:8.2f} |" for title, f1 in figures.items()),
        "",
        f"On {len(pool.gold):,} dev rows, with each member as it is before calibration.",
        f"Cross-validation repeats the choosing and calibrating in {FOLDS} folds, "
        "and is the better guide to new text.",
    ]
    return "\n".join(lines)
