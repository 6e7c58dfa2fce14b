"""Read votes, features, gold and class lists from the files that people have, and write tables back.

`export.read_questions` takes a file of votes through four steps:

1. Container. `containers/` and `tables/` give a table of cells, whatever the type of file.
2. Layout. `formats` picks a reader from `platforms/` or `layouts/`, which gives one question's rows as
   `FileAnswers`. `answers/` has what the readers share, such as how a cell holds several votes.
3. Accounting. `accounting` finds the kind of answer (`answer_kinds/`), gives each class one spelling
   (`labels/`), and sets aside each row that is no vote, with the reason.
4. Checks. `checks/` asks whether the result can be votes. Any step that is in doubt raises `Unclear` with
   options to try, and `checks.suggestions` offers those that read the file.

`frames/` takes DataFrames the same way, with a short cut for one vote a row. `items` and `gold` read the
files that have a row for each item.
"""

from crowd_pipeline.ingest.export import read_annotations, read_export
from crowd_pipeline.ingest.formats import FORMATS
from crowd_pipeline.ingest.gold import GoldFile, NoLabels, ReviewSheet, read_gold, read_gold_file
from crowd_pipeline.ingest.items import read_features, read_labelled_table
from crowd_pipeline.ingest.labels.class_lists import ClassList, read_classes
from crowd_pipeline.ingest.labels.spelling import Agreed, agree_spellings
from crowd_pipeline.ingest.reading import Export, Reading, Unread
from crowd_pipeline.ingest.review.review_edits import is_untouched_sheet
from crowd_pipeline.ingest.review.review_sheet import (
    check_review_output,
    names_review_sheet,
    write_review_sheet,
)
from crowd_pipeline.ingest.writers.table_writer import check_output, table_bytes, write_table

__all__ = [
    "FORMATS",
    "Agreed",
    "ClassList",
    "Export",
    "GoldFile",
    "NoLabels",
    "Reading",
    "ReviewSheet",
    "Unread",
    "agree_spellings",
    "check_output",
    "check_review_output",
    "is_untouched_sheet",
    "names_review_sheet",
    "read_annotations",
    "read_classes",
    "read_export",
    "read_features",
    "read_gold",
    "read_gold_file",
    "read_labelled_table",
    "table_bytes",
    "write_review_sheet",
    "write_table",
]
