"""Measure how many answers move when a text is changed in a way that should not matter.

python -m benchmarks.steadiness [FILE] [--model FOLDER]
"""

import argparse
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import nadi_core
from nadi_core.data.reading import read_corpus
from nadi_core.reports.tables import to_markdown
from train.shipped_data import DATA, TEST


def swapped(old: str, new: str) -> Callable[[str], str]:
    return lambda text: text.translate(str.maketrans(old, new))


def broken_by(sign: str) -> Callable[[str], str]:
    """Return a change that puts `sign` between the letters of a text's longest word."""

    def change(text: str) -> str:
        word = max(re.findall(r"(?<!\S)[ء-ي]+(?!\S)", text), key=len, default="")
        return re.sub(rf"(?<!\S){word}(?!\S)", sign.join(word), text, count=1)

    return change


VARIANTS: dict[str, Callable[[str], str]] = {
    "No hamza": swapped("أإآؤئ", "اااوي"),
    "ه for ة, and ي for ى": swapped("ةى", "هي"),
    "ة for ه, and ى for ي": lambda text: re.sub(r"ه\b", "ة", re.sub(r"ي\b", "ى", text)),
    "A Persian keyboard": swapped("يكى", "یکی"),
    "An Urdu keyboard": swapped("يكهة", "یکہۃ"),
    "A hashtag with the wide sign": "{} ＃يوم_جميل".format,
    "ﷺ": "{} ﷺ".format,
}
PHRASES: dict[str, Callable[[str], str]] = {
    "A word broken by dots": broken_by("."),
    "A word broken by dashes": broken_by("-"),
    "A long greeting": "السلام عليكم ورحمة الله وبركاته، {}".format,
    "Good morning": "صباح الخير {}".format,
    "A condolence": "{}، إنا لله وإنا إليه راجعون".format,
    "A prayer for the dead": "{} الله يرحمه ويغفر له ويسكنه فسيح جناته".format,
    "A blessing on the Prophet": "{} صلى الله عليه وسلم".format,
    "Thanks": "{}. جزاكم الله خيرا وبارك الله فيكم".format,
}
# These are not in the lexicon as a whole, as most that people make up will not be.
UNLISTED: dict[str, Callable[[str], str]] = {
    "An unlisted greeting": "أسعد الله قلوبكم في هذا الصباح الجميل، {}".format,
    "An unlisted blessing": "{} كتب الله خطاكم في الصالحين".format,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, nargs="?", default=DATA / TEST)
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    model, texts = nadi_core.load(options.model), read_corpus(options.file).texts
    before = model.scores(texts).predicted
    moved = {
        name: f"{np.mean(model.scores(list(map(change, texts))).predicted != before):.1%}"
        for name, change in (VARIANTS | PHRASES | UNLISTED).items()
    }
    print(to_markdown(pd.DataFrame(moved.items(), columns=["Change", "Answers that move"])))


if __name__ == "__main__":
    main()
