"""Make a dataset from a file or a query: bare items, or another model's labels as one worker's votes."""

import tempfile
from pathlib import Path

import pandas as pd
from sqlalchemy import URL
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.pool import NullPool

from crowd_pipeline.campaign.answer_kinds import answer_kind_named
from crowd_pipeline.campaign.class_descriptions import Classes, class_file
from crowd_pipeline.errors import InputError, some
from crowd_pipeline.features import ReadImage
from crowd_pipeline.ingest import read_classes
from crowd_pipeline.ingest.columns import ITEM, has_any, names_truth, pick_column
from crowd_pipeline.ingest.labels.spelling import respell, spellings_of
from crowd_pipeline.ingest.numbers import with_numbers
from crowd_pipeline.ingest.tables import AnyPath, FileTable, Source, as_path, naming
from crowd_pipeline.ingest.tables.table import require_distinct
from crowd_pipeline.lake import (
    Dataset,
    Lake,
    Published,
    check_name,
    import_frames,
    open_dataset,
    refresh,
    revising,
)
from crowd_pipeline.lake.ledger import records
from crowd_pipeline.lake.ledger.database import open_ledger
from crowd_pipeline.lake.ledger.receipts import check_ledger
from crowd_pipeline.lake.storage.database_urls import make_engine, parse_url
from crowd_pipeline.progress import Progress, silent

WORKER = "prelabel"
MAX_ROWS = 5_000_000

_ITEM = (*ITEM, "id")
_LABEL = ("label", "prelabel", "prediction", "predicted_label", "class", "category")
_CONFIDENCE = ("confidence", "probability", "score")
_NO_LABELS = "Items without labels need a class list: crowd-pipeline job import DATASET FILE --classes FILE"
_READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    "postgresql": "SET TRANSACTION READ ONLY",
    "mysql": "START TRANSACTION READ ONLY",
    "mariadb": "START TRANSACTION READ ONLY",
}


def read_prelabels(path: AnyPath, *, need_labels: bool = True) -> pd.DataFrame:
    """Read a table of items and their labels.

    Args:
        path: A table with `item` (or `id`) and `label`, and optionally `confidence`.
        need_labels: False also takes a table without labels.

    Returns:
        `item, label, confidence` and the other columns, such as text or an image's path.

    Raises:
        InputError: A column is missing, or a row cannot be used. The message names it.

    Example:
        >>> _ = Path("guesses.csv").write_text("id,label,text\\n1,bug,It crashes\\n")
        >>> list(read_prelabels("guesses.csv").columns)
        ['item', 'label', 'confidence', 'text']
    """
    path = as_path(path)
    with naming(path):
        source = Source(path)
        table = source.table(lambda keys: has_any(keys, _ITEM) and has_any(keys, _LABEL))
        if table is None:
            table = source.table(lambda keys: has_any(keys, _ITEM))
            if table is None and not need_labels:
                raise InputError(f"It needs a column 'item' or 'id' that names each row. {source.describe()}")
            if table is None or need_labels:
                raise InputError(f"It needs the columns 'item' and 'label'. {source.describe()} {_NO_LABELS}")
        return _prelabels(table, need_labels)


def query_prelabels(url: str, query: str, *, need_labels: bool = True) -> pd.DataFrame:
    """Read the same table as `read_prelabels` from a database, in a read-only transaction.

    Args:
        url: The database's SQLAlchemy URL. No message shows it.
        query: One SELECT.
        need_labels: False also takes rows without labels.

    Returns:
        `item, label, confidence` and the query's other columns.

    Raises:
        InputError: The query fails, or gives over 5 million rows or a table that cannot be used.

    Example:
        >>> Path("stock.db").touch()
        >>> query_prelabels("sqlite:///stock.db", "SELECT 7 AS id, 'hat' AS label")["label"].tolist()
        ['hat']
    """
    query = query.strip().removesuffix(";")
    if ";" in query:
        raise InputError("Give one SELECT statement, with no semicolon inside it.")
    address = _address(url)
    try:
        with make_engine(address, poolclass=NullPool).connect() as connection:
            if read_only := _READ_ONLY.get(address.get_backend_name()):
                connection.exec_driver_sql(read_only)
            # Only a query can stand inside another, and nothing here is ever committed.
            # Without `stream_results`, the driver would fetch every row before we could count any.
            found = connection.execution_options(no_parameters=True, stream_results=True).exec_driver_sql(
                f"SELECT * FROM (\n{query}\n) prelabels"
            )
            columns, rows = list(found.keys()), found.fetchmany(MAX_ROWS + 1)
    except (DBAPIError, ArgumentError) as error:
        cause = str(error.orig if isinstance(error, DBAPIError) else error).strip()
        raise InputError(f"The query failed: {cause}. Give one SELECT that this database can run.") from None
    if len(rows) > MAX_ROWS:
        raise InputError(f"The query gives more than {MAX_ROWS:,} rows. Narrow it.")
    require_distinct(columns)
    return _prelabels(FileTable(pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1), columns)), need_labels)


def import_prelabels(
    lake: Lake,
    name: str,
    prelabels: pd.DataFrame,
    source: str,
    progress: Progress = silent,
    images: ReadImage | None = None,
    classes: Classes | None = None,
) -> Published:
    """Make or renew a dataset of another model's labels, and publish its first result.

    Args:
        lake: Where to store it.
        name: The dataset's name.
        prelabels: `item, label`, optionally `confidence`, and any features.
        source: Any name for where the table came from. A later table from there replaces it.
        progress: Is told how far the run has got.
        images: Reads the images that the table names. Without it, none is read.
        classes: The class list: names, a description for each name, or a file.

    Returns:
        The published result.

    Raises:
        InputError: The table cannot be used, or the name belongs to another source.

    Example:
        >>> guesses = pd.DataFrame({"item": [1, 2], "label": ["bug", "idea"]})
        >>> import_prelabels(Lake.open(), "guesses", guesses, "my model").summary["items"]
        2
    """
    prelabels = _prelabels(FileTable(prelabels))
    labelled = prelabels[prelabels["label"].notna()]
    features = prelabels.drop(columns=["label", "confidence"])
    votes = labelled[["item", "label"]].assign(worker=WORKER)
    check_ledger(lake)
    with lake.lock(f"{check_name(name)}__prelabels"):
        _store(lake, name, source, votes, features if features.shape[1] > 1 else None, classes, images)
        with open_ledger(lake.ledger_url).write() as session:
            records.set_prelabels(session, name, labelled[labelled["confidence"].notna()])
    return refresh(lake, name, progress=progress)


def import_items(
    lake: Lake,
    name: str,
    items: pd.DataFrame,
    classes: Classes,
    source: str,
    images: ReadImage | None = None,
    *,
    kind: str = "class",
) -> Dataset:
    """Make or renew a dataset of items that have no label yet, for a `label` job.

    Args:
        lake: Where to store it.
        name: The dataset's name.
        items: `item`, and what workers are to see: text, an image's path, or other columns.
        classes: The classes, the tags, or a rating's levels from the lowest up: names, a description for
            each name, or a file. Pairs need none.
        source: Any name for where the table came from. A later table from there replaces it.
        images: Reads the images that the table names. Without it, none is read.
        kind: What its jobs ask for: `class`, `rating`, `tags` or `pair`.

    Returns:
        The dataset. It has no result until a job has given it votes.

    Raises:
        InputError: The table has labels or nothing to show, or the name belongs to another source.

    Example:
        >>> texts = pd.DataFrame({"item": [1, 2], "text": ["It crashes", "Add a dark theme"]})
        >>> import_items(Lake.open(), "mail", texts, {"bug": "It is broken", "idea": "A wish"}, "me").name
        'mail'
    """
    table = _prelabels(FileTable(items), need_labels=False)
    if table["label"].count():
        raise InputError("Some of the items have labels. Leave that column out, or use `import_prelabels`.")
    features = table.drop(columns=["label", "confidence"])
    if features.shape[1] == 1 or features.empty:
        raise InputError("The items have nothing to show. Add a column of text, or of paths to pictures.")
    asks_for = answer_kind_named(kind)
    if asks_for.own_options:
        classes = asks_for.own_options
    elif len(read_classes(classes).names if isinstance(classes, Path | str) else set(map(str, classes))) < 2:
        raise InputError(f"Give at least two {asks_for.words.options} for people to choose from.")
    _store(lake, name, source, None, features, classes, images)
    if settings := asks_for.settings():
        with revising(lake, name) as revision:
            revision.configure(settings=revision.dataset.config.settings | settings)
            revision.commit(check=False)
    return open_dataset(lake, name)


def _store(
    lake: Lake,
    name: str,
    source: str,
    votes: pd.DataFrame | None,
    features: pd.DataFrame | None,
    classes: Classes | None,
    images: ReadImage | None,
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = None if classes is None else class_file(classes, Path(folder))
        names = read_classes(file).names if file else None
        import_frames(lake, name, votes=votes, features=features, classes=names, source=source, images=images)
        if file:  # The names are stored already. The file adds their descriptions and aliases.
            with revising(lake, name) as revision:
                revision.add(file, "classes", revive=True, frame_from=f"classes of {source}")
                revision.commit()


def _address(url: str) -> URL:
    if (address := parse_url(url)) is None:
        raise InputError("Give the database as a SQLAlchemy URL, such as postgresql://host/name.")
    # SQLite would make an empty file.
    if address.get_backend_name() == "sqlite" and not Path(address.database or "").is_file():
        raise InputError("There is no SQLite database at that URL. Check its path.")
    return address


def _prelabels(table: FileTable, need_labels: bool = True) -> pd.DataFrame:
    item = (
        pick_column(table, ITEM, "Call the right one 'item'.") if table.find(*ITEM) else table.require(*_ITEM)
    )
    has_label = need_labels or table.find(*_LABEL)
    label = pick_column(table, _LABEL, "Call the right one 'label'.") if has_label else None
    confidence = table.find(*_CONFIDENCE) if label else None
    items, labels = table.text(item), table.text(label)
    if need_labels and not labels.count():
        raise InputError(f"No row has a label. Give each item the label to check. {_NO_LABELS}")
    if items.isna().any():
        raise InputError(f"Row {items.isna().idxmax()} has no item. Fill it in, or leave the row out.")
    values = with_numbers(table.without(*{item, label or item, *filter(names_truth, table.columns)}))
    prior = values.pop(confidence) if confidence else pd.Series(float("nan"), items.index)
    as_numbers = pd.to_numeric(prior, errors="coerce").astype(float)
    as_numbers = as_numbers.mask(table.text(confidence).str.endswith("%"), as_numbers / 100)
    if (wrong := prior.notna() & ~as_numbers.between(0, 1)).any():
        raise InputError(
            f"The confidence in row {wrong.idxmax()} is {some(prior[wrong][:1])}. "
            "Give a number from 0 to 1, or none."
        )
    labels = respell(labels, spellings_of(labels.to_frame("label"), None))
    prelabels = pd.concat(
        [pd.DataFrame({"item": items, "label": labels, "confidence": as_numbers}), values], axis=1
    )
    prelabels = prelabels.dropna(how="all", subset=prelabels.columns[1:])
    if not items.is_unique:
        prelabels = prelabels.drop_duplicates()
        if (twice := prelabels["item"].duplicated()).any():
            raise InputError(
                f"The items {some(prelabels['item'][twice].unique())} have rows that differ. Keep one for "
                "each. A file of several workers' votes is for `crowd-pipeline run`."
            )
    return prelabels.reset_index(drop=True)
