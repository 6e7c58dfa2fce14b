"""The full report of CrowdFlower, Figure Eight and Appen."""

import re

from crowd_pipeline.errors import InputError, some
from crowd_pipeline.ingest.answers.choices import split_joined
from crowd_pipeline.ingest.answers.file_answers import FileAnswers, items, reasons, varies, vote_rows, workers
from crowd_pipeline.ingest.answers.questions import choose_question
from crowd_pipeline.ingest.reading import Reading
from crowd_pipeline.ingest.tables import FileTable, key

_OWN = ("createdat", "startedat", "golden", "tainted", "missed", "trust", "channel", "ip")
_LINE_BREAK = re.compile(r"\s*[\r\n]\s*")


def recognises(keys: set[str], reading: Reading) -> bool:
    return {"unitid", "workerid"} <= keys and not keys.isdisjoint(_OWN)


def read(table: FileTable, reading: Reading) -> FileAnswers:
    item, item_key = items(table, reading, "_unit_id")
    units = table.text("_unit_id")
    fields = {
        name: table.text(name)
        for name in table.columns
        if not name.startswith("_")
        and key(name) not in (*_OWN, "unitid", "workerid")
        and not key(name).endswith(("gold", "goldreason"))
    }
    # Answers and inputs look alike. An answer has a column for its gold, or differs between workers.
    questions = {
        name: cells for name, cells in fields.items() if table.find(f"{name}_gold") or varies(cells, units)
    }
    if not questions and not reading.asked:
        raise InputError(
            f"Its answers can't be told from its inputs. Give --question one of {some(fields, 40)}."
        )
    question = choose_question(fields if reading.asked else questions, item, reading.asked)

    gold = table.text(f"{question}_gold")
    is_gold = table.is_true("_golden") if table.find("_golden") else gold.notna()
    label = split_joined(fields[question], _LINE_BREAK, always=True)
    rows = vote_rows(item, workers(table, reading, "_worker_id"), label, time=table.text("_created_at"))
    rows["gold"] = split_joined(gold.where(is_gold), _LINE_BREAK, always=True)
    rows["reason"] = reasons(rejected=table.is_true("_tainted"))
    inputs = table.frame[[name for name in fields if name not in questions and name != question]]
    return FileAnswers(rows, item_key, question, inputs, "%m/%d/%Y %H:%M:%S")
