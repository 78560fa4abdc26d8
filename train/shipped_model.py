"""Train the shipped model, with its gate and its list of names, and write it into the package.

python -m train.shipped_model DATA [--work runs/shipped] [--arabizi FOLDER]

DATA holds the files that docs/results.md lists. `--arabizi` is a folder that train/arabizi.py has
written; without it the shipped reader is kept. Afterwards run train/sample_maps.py.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from benchmarks.model_report import card_notes
from nadi_core.corpus import Corpus
from nadi_core.members.arabizi import Arabizi
from nadi_core.model.storage import save_model
from nadi_core.resources import SHIPPED_MODEL
from nadi_core.training.assembly import fitted_gate
from nadi_core.training.recipes import load_recipe
from nadi_core.training.runner import run_recipe
from nadi_core.training.trainers.gate import fit_gate
from train.name_list import build_names, word_list
from train.shipped_data import (
    DATA,
    DEV,
    TEST,
    formulas,
    not_arabic,
    training_and_dev,
)

_CREDIT = """\
The model holds no text: only weights, sub-word vocabularies and hashes. Where no terms are given,
the source states none. A label is its corpus's origin, unless those who gave it are named.

| Source | From | Terms |
|---|---|---|
| QADI | Abdelali, Mubarak, Samih, Hassan and Darwish (QCRI); labels from authors' profiles. \
The third of it found in public copies, without the test tweets | |
| msa_tweets | ArSarcasm-v2 (Abu Farha, Zaghouani and Magdy) | MIT |
| aoc | Arabic Online Commentary (Zaidan and Callison-Burch), judged by crowd workers | |
| wikipedia | motazsaad/comparableWikiCoprus | CC BY-SA 4.0 |
| dial2msa | khered20/Dial2MSA-Verified, with crowd workers' translations | |
| dialogues | tareknaous/dialogue-arabic-dialects, written by native speakers | MIT |
| dart | DART (Qatar University), labelled by crowd workers | |
| omcca_reviews | AhmedObaidi/omcca | |
| goud_headlines | KamelGaanoun/MoroccanSummarization | CC BY 4.0 |
| tsac_facebook | fbougares/TSAC | LGPL 3 |
| yemeni_proverbs | NasserThmer/Yemeni-Proverbs-LLM-Benchmark | CC BY 4.0 |
| shami | GU-CLASP's Shami corpus | Apache 2.0 |
| afrisenti | AfriSenti | CC BY 4.0 |
| saudi_irony | iwan-rg's Saudi irony tweets | CC0 or CC BY 4.0 |
| arcd | husseinmozannar/SOQAL | MIT |
| xquad | google-deepmind/xquad | CC BY-SA 4.0 |
| ud_pud | UniversalDependencies/UD_Arabic-PUD | CC BY-SA 3.0 |
| hadith | mhashim6/Open-Hadith-Data | ODbL |
| quran | risan/quran-json | CC BY-SA 4.0 |
| poetry | ARBML/MetRec | MIT |
| cidar_grammar | ARBML/CIDAR | Apache 2.0 |
| Persian and Urdu | PersoArabicLID (Ahmadi, Agarwal and Anastasopoulos) | MIT |
| Places | Unicode CLDR, mledoze/countries and GeoNames | Unicode, ODbL, CC BY 4.0 |
| Other names, and greetings | Model-written lists | |
| Arabizi | Cotterell's Algerian corpus, MouadJb/MYC, TSAC, and CIAD (CC0) | as above |
| Other languages in Latin letters | XLM-T; UD English-EWT, UD Turkish-Tourism and wordfreq; \
MediaWiki's translations; HaifaCLG/Arabizi | Apache 2.0 and Twitter's terms; CC BY-SA 4.0; GPL 2+ |

Measured on, and never trained on: Tatoeba (CC BY 2.0 FR), mbzuai-nlp/mixat and
parallelfold/SaudiNewsNet (both CC BY-NC-SA 4.0), XQuAD's questions, and Haifa's Arabizi."""

_LIMITS = """\
- QADI has 2,525 authors, shared by its training and test sets, so its scores flatter the model.
- Its labels are 91.5% right, by its paper's own check, and name an author's country, not a text's.
- A name that is not set aside, and any other word of a local topic, still counts as evidence.
- Mauritania, Somalia and Djibouti are not among the labels: their Arabic gets another country."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=DATA)
    parser.add_argument("--work", type=Path, default=Path("runs/shipped"), help="to resume from")
    parser.add_argument("--arabizi", type=Path, default=SHIPPED_MODEL)
    parser.add_argument("--without", nargs="*", help="a trial in WORK, without these sources")
    options = parser.parse_args()
    training, dev = training_and_dev(options.data)
    training = [corpus for corpus in training if corpus.name not in (options.without or ())]
    everything = Corpus.join(training)
    names = build_names(options.data / "places.parquet", everything)
    foreign = [*not_arabic(options.data)[0].texts, *word_list("persian_urdu") * 5]
    gate = fit_gate(everything, foreign, formulas())

    out, work = options.work / "model", options.work / "members"
    recipe = load_recipe("compact")
    model = run_recipe(
        recipe, training, dev, out, work=work, overwrite=True, name="nadi-compact", names=names
    )
    model = replace(model, gate=gate, arabizi=Arabizi.load(options.arabizi))
    model = replace(model, gate=fitted_gate(model, dev))
    qadi = DEV if options.without is not None else TEST
    notes = card_notes(model, options.data, qadi) | dict(model.provenance.notes)
    notes |= {"Credit": _CREDIT, "Limits": _LIMITS}
    model = replace(model, provenance=replace(model.provenance, notes=notes))
    save_model(model, SHIPPED_MODEL if options.without is None else out, overwrite=True)


if __name__ == "__main__":
    main()
