"""A map of the Arab countries as equal tiles, which needs no outlines and draws no borders."""

from collections.abc import Mapping
from dataclasses import dataclass

from nadi_core.labels import MSA

_WIDE = """
    .   .   TN  .   LB  SY  IQ  .
    MA  DZ  LY  EG  PS  JO  KW  BH
    MR  .   .   SD  .   SA  QA  AE
    MSA .   .   DJ  SO  YE  OM  .
"""
# Eight names do not fit across a phone, so there the Maghreb goes above the rest.
_NARROW = """
    MA  DZ  TN  LY  .
    MR  .   .   .   .
    .   LB  SY  IQ  .
    EG  PS  JO  KW  BH
    SD  .   SA  QA  AE
    DJ  SO  YE  OM  MSA
"""


def _places(layout: str) -> dict[str, tuple[int, int]]:
    return {
        code: (row, column)
        for row, line in enumerate(layout.strip().splitlines(), start=1)
        for column, code in enumerate(line.split(), start=1)
        if code != "."
    }


WIDE_PLACES, NARROW_PLACES = _places(_WIDE), _places(_NARROW)


@dataclass(frozen=True)
class Tile:
    """A country, its share, and its (row, column) on a wide and on a narrow screen."""

    code: str
    share: float
    wide: tuple[int, int]
    narrow: tuple[int, int]


def tiles(shares: Mapping[str, float]) -> list[Tile]:
    """Return a tile for each label that has a place, or none if no country is among them."""
    placed = [code for code in WIDE_PLACES if code in shares]
    if placed == [MSA]:
        return []
    return [Tile(code, shares[code], WIDE_PLACES[code], NARROW_PLACES[code]) for code in placed]
