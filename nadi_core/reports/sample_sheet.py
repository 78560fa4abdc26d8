"""Writing the sheet on which a person labels a random sample."""

from pathlib import Path

import pandas as pd

from nadi_core.ensemble.mixture import regions_of
from nadi_core.labels import MSA, LabelSpace, describe
from nadi_core.reports.sheets import write_sheet
from nadi_core.shares.sample import UNCLEAR, Labels, Sample
from nadi_core.shares.sheet import sheet_columns

# How many rows to offer for labelling, unless the user says.
USUAL_SAMPLE_ROWS = 300


def label_choices(labels: LabelSpace) -> list[str]:
    """Return the labels that a person is offered first: the regions, MSA, and `UNCLEAR`."""
    return [*dict.fromkeys([*regions_of(labels)[0], MSA]), UNCLEAR]


def write_sample_sheet(
    sample: Sample, rows: int, path: Path, labels: LabelSpace, given: Labels | None = None
) -> None:
    """Write the first `rows` of a sample. A workbook offers the regions and countries in a list."""
    countries = (describe(code).english for code in labels if code != MSA)
    choices = list(dict.fromkeys([*label_choices(labels), *countries]))
    write_sheet(pd.DataFrame(sheet_columns(sample, rows, given)), path, choices={"label": choices})
