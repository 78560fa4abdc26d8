"""A corpus with the labels that its verdicts give it, and with its other columns as they were."""

from dataclasses import replace

import pyarrow as pa

from nadi_core.analysis.verdicts.judgements import Judgements, is_valid, judged_rows
from nadi_core.corpus import Corpus
from nadi_core.support.arrow import cell_texts


def corrected_labels(corpus: Corpus, judgements: Judgements) -> list[str | None]:
    """Return each row's label after the verdicts.

    A wrongly labelled row takes the one dialect that was judged valid. If there is no such dialect,
    or several, its label is None.
    """
    labels: list[str | None] = list(gold := corpus.require_gold())
    for row, judged in judged_rows(corpus, judgements).items():
        if is_valid(judged, gold[row]) is False:
            valid = {j.dialect for j in judged if is_valid(judged, j.dialect)}
            labels[row] = valid.pop() if len(valid) == 1 else None
    return labels


def relabelled(corpus: Corpus, judgements: Judgements) -> Corpus:
    """Return the corpus with its `corrected_labels`, without the rows that are left with none."""
    labels = corrected_labels(corpus, judgements)
    kept = corpus.take([row for row, label in enumerate(labels) if label])
    return replace(kept, gold=tuple(filter(None, labels)))


def corrected_table(
    corpus: Corpus, judgements: Judgements, rows: pa.RecordBatch, label_column: str
) -> pa.Table:
    """Return `rows`, which `corpus` was read from, with the wrong labels corrected.

    A new label is spelt as the file spells it elsewhere. A row that was judged wrongly labelled,
    with no label to take in its place, is left out.
    """
    gold, labels = corpus.require_gold(), corrected_labels(corpus, judgements)
    kept = [(row, label) for row, label in enumerate(labels) if label]
    example_of = {code: row for row, code in reversed(list(enumerate(gold)))}
    # The row whose cell each kept row takes: its own, or that of a row with its new label.
    sources = [row if label == gold[row] else example_of.get(label) for row, label in kept]
    cells = rows[label_column].take(pa.array(sources, pa.int64()))
    if None in sources:
        spelt = zip(cell_texts(cells), kept, strict=True)
        cells = pa.array([cell or label for cell, (_, label) in spelt])
    table = pa.Table.from_batches([rows]).take(pa.array([row for row, _ in kept], pa.int64()))
    return table.set_column(table.column_names.index(label_column), label_column, cells)
