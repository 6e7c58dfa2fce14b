"""What two spellings of a label have in common."""

import re
import unicodedata

import pandas as pd

from crowd_pipeline.ingest.tables import NUMBER

PATH_SEPARATOR = " > "
# Soft hyphens, zero-width spaces and direction marks come with pasted text. Joiners are part of a spelling.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069]")
_FULL_STOP = re.compile(r"(?<=[^\W\d]{2})\.$")


def fold(label: str) -> str:
    """A label without its case, spacing, Unicode form, final full stop, or pandas' `.0` on a whole number."""
    plain = unicodedata.normalize("NFKC", _INVISIBLE.sub("", label))
    words = plain.casefold().replace(">", PATH_SEPARATOR).split()
    return whole_number(_FULL_STOP.sub("", " ".join(words)))


def whole_number(label: str) -> str:
    """`1` for `1.0`, `1,0` and `1.000e+00`. Any other label is left as it is."""
    if re.fullmatch(r"-?(0|[1-9][0-9]*)[.,]00?|-?[0-9](\.[0-9]+)?[eE][+-]0[0-9]", label):
        number = float(label.replace(",", "."))
        if number.is_integer() and abs(number) < 2**53:
            return str(int(number))
    return label


def may_be_features(labels: set[str]) -> bool:
    """Whether the folded labels are only numbers, or yes and no, which a table's features hold too."""
    return all(re.fullmatch(rf"{NUMBER}|yes|no|true|false|y|n|t|f|\?", each) for each in labels)


def labels_of(*columns: "pd.Series[str]") -> set[str]:
    """The folded texts in the columns."""
    return {fold(label) for cells in columns for label in cells.unique().tolist() if isinstance(label, str)}
