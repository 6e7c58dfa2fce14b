"""The catalogue of a dataset whose labels a `Kind` fits."""

from functools import cached_property

import pandas as pd

from crowd_pipeline.campaign.planning.catalogue import Catalogue
from crowd_pipeline.dtypes import STRING
from crowd_pipeline.kinds import Kind, kind_named
from crowd_pipeline.lake import ledger
from crowd_pipeline.lake.results.job_answers import gold_in_files


class KindCatalogue(Catalogue):
    @cached_property
    def kind(self) -> Kind:
        return kind_named(self.spec.answer_kind, self.classes)

    @cached_property
    def labels(self) -> pd.DataFrame:
        return self._rows_of("corrected_labels", "confidence")

    def prelabelled(self) -> pd.DataFrame:
        return self.labels

    @cached_property
    def gold(self) -> pd.DataFrame:
        url = self.lake.ledger_url
        _, experts, _ = ledger.contributions(url, self.spec.dataset, ledger.position(url, self.spec.dataset))
        given = [self.kind.tidy_gold(batch) for batch in gold_in_files(self.inputs, self.kind)]
        # Gold that settles only some of an item's tags leaves the others to be asked.
        whole = (batch[batch["checked"].isna()] if "checked" in batch else batch for batch in given)
        both = pd.concat([*map(self._job_rows, whole), experts])
        return both[["item", "label"]].astype(STRING).drop_duplicates("item", keep="last", ignore_index=True)

    def review_queue(self) -> pd.DataFrame:
        return self._rows_of("review_queue", "sample").drop(columns="label")

    def _rows_of(self, table: str, column: str) -> pd.DataFrame:
        return self._job_rows(self.result.table(table).frame(*self.kind.key, "label", column))

    def _job_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        return self.spec.asks_for.job_rows(rows.astype({"label": STRING}))
