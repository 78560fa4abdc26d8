"""What changes something: uploads, another model, and verdicts."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from secrets import token_hex

import nadi_core
from nadi_core.analysis.file_evaluation import read_predictions
from nadi_core.analysis.sheets import read_sheet
from nadi_core.analysis.verdicts import VERDICTS
from nadi_core.errors import InputError
from nadi_core.limits import MAX_VISITOR_ROWS
from nadi_core.limits import UPLOAD as LIMITS
from nadi_core.ui.errors.desk import UPLOAD, Bench, Desk, Shelf
from nadi_core.ui.worker import read_apart

_MOST_PREDICTION_FILES = 4
_LONGEST_NOTE = 2000
_VISITOR_LIMITS = replace(LIMITS, rows=MAX_VISITOR_ROWS)
# All that stops making sense when the rows change.
_ROW_KEYS = ("system", "against", "gold", "pred", "tags", "lasso", "lasso_on", "row", "page")


@dataclass(frozen=True)
class Done:
    message: str = ""
    address: dict[str, str] = field(default_factory=dict)
    failed: bool = False


def add_corpus(desk: Desk, path: Path) -> Done:
    labels = desk.context.model.all_labels
    limits = LIMITS if desk.owner else _VISITOR_LIMITS
    corpus, _ = read_apart(path, gold="required", labels=labels, limits=limits, name=path.name)
    own = desk.own
    own.predictions = {
        key: bench
        for key, bench in own.predictions.items()
        if bench.evaluation.corpus is not own.corpus
    }
    own.corpus, own.corpus_shelf = corpus, Shelf()
    message = desk.t("corpus_added", name=path.name, rows=len(corpus))
    return Done(message, dict.fromkeys(_ROW_KEYS, "") | {"set": UPLOAD})


def add_predictions(desk: Desk, path: Path) -> Done:
    evaluation = read_predictions(path, desk.corpus, desk.context.model.all_labels, LIMITS)
    key = f"file.{token_hex(3)}"
    files = [*desk.own.predictions.items(), (key, Bench(evaluation))]
    desk.own.predictions = dict(files[-_MOST_PREDICTION_FILES:])
    return Done(desk.t("predictions_added", name=path.name), {"system": key, "against": ""})


def add_sheet(desk: Desk, path: Path) -> Done:
    limits = LIMITS if desk.owner else _VISITOR_LIMITS
    return Done(
        desk.t("sheet_added", count=desk.verdicts.add_sheet(path.name, read_sheet(path, limits)))
    )


UPLOADS = {"corpus": add_corpus, "predictions": add_predictions, "sheet": add_sheet}


def add_model(desk: Desk, folder: str) -> Done:
    if not desk.owner:
        raise InputError(desk.t("owner_only"))
    model = nadi_core.load(folder.strip() or None)
    key = f"model.{model.fingerprint[:6]}"
    desk.own.models[key] = model
    return Done(desk.t("predictions_added", name=model.name), {"system": key, "against": ""})


def give_verdict(desk: Desk, verdict: str, note: str) -> Done:
    """Judge the open tweet. Anything but a verdict's name withdraws the verdict."""
    bench, row = desk.bench(desk.system), desk.view.row
    if bench is None or row is None or row >= len(desk.corpus) or desk.lost_something:
        raise InputError(desk.t("lost"))
    evaluation = bench.evaluation
    desk.verdicts.mark(
        desk.corpus.texts[row],
        str(evaluation.gold[row]),
        str(evaluation.predicted[row]),
        next((known for known in VERDICTS if known == verdict), None),
        note[:_LONGEST_NOTE],
    )
    return Done()
