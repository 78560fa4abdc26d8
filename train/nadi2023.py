"""Print one of Tables 2 to 6 of the NLPeople paper, with our dev macro-F1 beside the paper's.

python train/nadi2023.py 4 --train 2020.tsv --train 2021.tsv --train 2023.tsv --dev dev.tsv
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice
from pathlib import Path
from statistics import fmean
from typing import Annotated

import pandas as pd
import typer

from nadi_core.analysis.metrics import macro_f1
from nadi_core.cli.train import DevOption, SetOption, TrainOption, open_data
from nadi_core.corpus import Corpus
from nadi_core.data.columns import Columns
from nadi_core.ensemble.calibration import DevLogits
from nadi_core.ensemble.combining import Combiner, Rule
from nadi_core.errors import InputError, ModelError, NadiError
from nadi_core.reports.tables import to_markdown
from nadi_core.training.assembly import cross_validated_f1
from nadi_core.training.distributed import console, is_main
from nadi_core.training.ensembling.search import Search, chooser
from nadi_core.training.experiment import mean_and_spread
from nadi_core.training.member_store import MemberStore
from nadi_core.training.recipes import MemberRecipe, Recipe, read_recipe, with_overrides
from nadi_core.training.runner import pooled_scores, train_members
from nadi_core.training.stages import TrainingData

# What was trained, our figure, and the paper's.
Row = tuple[str, str, str]

NOT_RUN = "not run"
WORK = Path("runs/nadi2023")
MODELS = {
    "arabertv02": "76.62",
    "arabertv02-twitter": "80.61",
    "arat5": "75.67",
    "arat5-tweet": "78.53",
    "marbert": "84.65",
    "marbertv2": "86.05",
    "xlm-r": "68.44",
}
CONTEXTS = {1: "86.58", 5: "86.71", 10: "86.79"}
ENSEMBLES: dict[tuple[Rule, int], str] = {
    ("probabilities", 5): "86.78",
    ("probabilities", 10): "86.88",
    ("logits", 5): "86.78",
    ("logits", 10): "86.88",
    ("majority", 5): "86.07",
    ("majority", 10): "86.74",
}
SUBMITTED = ["81.30 to 81.90", "81.47 to 81.49", "85.25 to 86.05", "85.57 to 86.04"]


@dataclass(frozen=True)
class Ablation:
    """The data and options of one table. Tables that share a `store` share their members."""

    corpora: Sequence[Corpus]
    dev: Corpus
    store: MemberStore
    repeats: int = 1
    overrides: Sequence[str] = ()
    early_without: Sequence[str] = ()
    # Encoders for Table 2 to compare in place of the paper's.
    models: Sequence[str] = ()

    def overridden(self, members: Sequence[MemberRecipe]) -> Sequence[MemberRecipe]:
        """Return the members with the user's changes, each of which must apply to some member."""
        return with_overrides(Recipe(1, tuple(members), "this table"), self.overrides).members

    def scores(self, members: Sequence[MemberRecipe]) -> Iterator[DevLogits]:
        """Train the members, and yield their dev scores for each repeat, with new seeds."""
        data = TrainingData(self.corpora, self.dev, self.early_without)
        stride = 1 + max(seed for member in members for seed in member.seeds)
        for shift in range(0, self.repeats * stride, stride):
            shifted = (replace(m, seeds=tuple(s + shift for s in m.seeds)) for m in members)
            recipe = Recipe(1, tuple(shifted))
            yield pooled_scores(recipe, data, train_members(recipe, data, self.store))

    def f1(self, member: MemberRecipe) -> list[float]:
        """Return one member's dev macro-F1 in each repeat."""
        return [f1 for pool in self.scores([member]) for f1 in member_f1(pool)]


def member_f1(pool: DevLogits) -> list[float]:
    return [macro_f1(pool.gold, logits.argmax(axis=1)) for logits in pool.logits.values()]


def ensemble_f1(pool: DevLogits, size: int, rule: Rule) -> float:
    """Return the mean macro-F1 of every ensemble of `size` members, without calibration."""
    label_count = next(iter(pool.logits.values())).shape[1]
    combiners = (
        Combiner.uncalibrated(names, label_count, rule) for names in combinations(pool.logits, size)
    )
    return fmean(macro_f1(pool.gold, each(pool.logits).argmax(axis=1)) for each in combiners)


def language_models(run: Ablation) -> Iterator[Row]:
    if run.models:
        (member,) = run.overridden([_member("marbertv2")])
        for model in run.models:
            name, settings = Path(model).name, member.settings | {"model": model}
            yield name, mean_and_spread(run.f1(replace(member, name=name, settings=settings))), ""
        return
    for member in run.overridden([_member(name) for name in MODELS]):
        try:
            ours = mean_and_spread(run.f1(member))
        except ModelError as error:
            # One model that cannot be had should not hold up a night's work on the others.
            console().print(f"{member.name}: {error}")
            ours = NOT_RUN
        yield member.name, ours, MODELS[member.name]
    yield "JABER", "transformers cannot load it", "78.95"


def context_sizes(run: Ablation) -> Iterator[Row]:
    reader = _member("marbertv2-context")
    readers = [replace(reader, name=f"k{k}", settings=reader.settings | {"k": k}) for k in CONTEXTS]
    plain, *members = run.overridden([_member("marbertv2"), *readers])
    yield "none", mean_and_spread(run.f1(plain)), "86.05"
    for member, paper in zip(members, CONTEXTS.values(), strict=True):
        yield str(member.settings["k"]), mean_and_spread(run.f1(member)), paper


def mixtures(run: Ablation) -> Iterator[Row]:
    *earlier, last = run.corpora
    if not earlier:
        raise InputError("Table 4 compares mixtures: give --train two or more times, oldest first.")
    (member,) = run.overridden([_member("marbertv2")])
    yield last.name, mean_and_spread(run.f1(member)), "86.05"
    mixed = replace(member, data="mixed")
    for number, corpus in enumerate(earlier if len(earlier) > 1 else []):
        ours = replace(run, corpora=[corpus, last]).f1(mixed)
        paper = ("83.51", "83.19")[number] if len(earlier) == 2 else ""
        yield f"{last.name} mixed with {corpus.name}", mean_and_spread(ours), paper
    yield "all mixed", mean_and_spread(run.f1(mixed)), "83.01"
    yield "all in stages", mean_and_spread(run.f1(replace(member, data="staged"))), "87.02"


def ensembles(run: Ablation) -> Iterator[Row]:
    pools = list(run.scores(run.overridden(read_recipe("marbertv2-sweep").members)))
    yield "none", mean_and_spread([f1 for pool in pools for f1 in member_f1(pool)]), "86.05"
    for (rule, size), paper in ENSEMBLES.items():
        name = "labels" if rule == "majority" else f"scores as {rule}"
        yield (
            f"{name}, {size} models",
            mean_and_spread([ensemble_f1(p, size, rule) for p in pools]),
            paper,
        )


def submitted_system(run: Ablation) -> Iterator[Row]:
    members = run.overridden(read_recipe("nadi2023").members)
    pools = list(run.scores(members))
    figures = [iter(member_f1(pool)) for pool in pools]
    for member, paper in zip(members, SUBMITTED, strict=True):
        ours = [100 * f1 for repeat in figures for f1 in islice(repeat, len(member.seeds))]
        yield f"{member.name} × {len(member.seeds)}", f"{min(ours):.2f} to {max(ours):.2f}", paper
    together = [ensemble_f1(pool, len(pool.logits), "probabilities") for pool in pools]
    yield "all of them", mean_and_spread(together), "89.56"
    search = chooser("probabilities", Search())
    fitted = [macro_f1(pool.gold, search(pool)(pool.logits).argmax(axis=1)) for pool in pools]
    yield "the best subset on dev", mean_and_spread(fitted), ""
    yield (
        "the same, cross-validated",
        mean_and_spread([cross_validated_f1(p, search) for p in pools]),
        "",
    )


TABLES = {
    2: ("Language model", language_models),
    3: ("Context size", context_sizes),
    4: ("Training data", mixtures),
    5: ("Ensemble", ensembles),
    6: ("Members", submitted_system),
}


def _member(recipe: str) -> MemberRecipe:
    return replace(read_recipe(recipe).members[0], data="last")


def main(
    table: Annotated[int, typer.Argument(min=2, max=6, help="The paper's number for it.")],
    files: TrainOption = None,
    dev: DevOption = None,
    seeds: Annotated[
        int | None, typer.Option(min=1, help="Repeats. By default 3, and 1 for Tables 5 and 6.")
    ] = None,
    overrides: SetOption = None,
    models: Annotated[
        list[str] | None,
        typer.Option("--model", help="For Table 2: compare these encoders instead."),
    ] = None,
    work: Annotated[Path, typer.Option(help="Checkpoints and members, for every table.")] = WORK,
) -> None:
    """Print a table of the NLPeople paper. The same command resumes a run that was stopped."""
    heading, rows_of = TABLES[table]
    system = read_recipe("nadi2023")
    if table not in (4, 6):
        system = replace(system, stages=dict(list(system.stages.items())[-1:]))
    try:
        corpora, dev_corpus = open_data(system, files, dev, Columns())
        repeats = seeds or (3 if table < 5 else 1)
        changes = overrides or []
        system = with_overrides(system, [c for c in changes if c.startswith("early_without")])
        store = MemberStore(work)
        run = Ablation(
            corpora, dev_corpus, store, repeats, changes, system.early_without, models or ()
        )
        rows = list(rows_of(run))
    except NadiError as error:
        sys.exit(str(error))
    if is_main():
        columns = [heading, f"Ours, on {dev_corpus.name}", "The paper's, on NADI 2023 dev"]
        print(to_markdown(pd.DataFrame(rows, columns=columns)))
    if any(ours == NOT_RUN for _, ours, _ in rows):
        sys.exit("Some models were not run; the same command tries only those again.")


if __name__ == "__main__":
    typer.run(main)
