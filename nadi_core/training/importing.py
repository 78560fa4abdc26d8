"""A model out of a transformers classifier, with no training."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from nadi_core.corpus import Corpus
from nadi_core.ensemble.search import chooser
from nadi_core.members.preprocessing import Preprocessing
from nadi_core.model.assembly import assemble, score_dev, shared_labels
from nadi_core.model.kinds import member_class
from nadi_core.model.model import Model
from nadi_core.model.provenance import Provenance
from nadi_core.training.records import DEV_SCORES, ORIGIN, describe_corpus, dev_report, source_name
from nadi_core.training.stages import with_countries

if TYPE_CHECKING:
    from nadi_core.members.imported import ImportedMember


def import_model(
    source: str,
    name: str,
    dev: Corpus | None = None,
    label_order: Sequence[str] | None = None,
    preprocessing: Preprocessing = "none",
) -> Model:
    """`source` is a hub name or a folder. The model is calibrated only if there is a `dev`."""
    imported = cast("type[ImportedMember]", member_class("imported"))
    members = {"imported": imported.open(source, label_order, preprocessing)}
    origin = source_name(source)
    recipe = {"import": origin, "preprocessing": preprocessing}
    notes = {
        ORIGIN: f"Imported from `{origin}`, whose terms apply. What it was trained on is not "
        "known, so a score on any set may include rows that it has seen."
    }
    if dev is None:
        return assemble(members, Provenance(name, recipe, notes=notes))
    labels = shared_labels(members)
    dev = with_countries(dev, labels)
    scores = score_dev(members, dev, labels)
    choose = chooser("probabilities", None)
    notes[DEV_SCORES] = dev_report(scores, choose(scores), choose)
    provenance = Provenance(name, recipe, [describe_corpus(dev, "dev")], notes)
    return assemble(members, provenance, dev, dev_logits=scores)
