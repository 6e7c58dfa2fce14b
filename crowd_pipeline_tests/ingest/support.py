import csv
import io

import openpyxl


def as_csv(*rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def as_xlsx(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book)


def saved(book):
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def triples(votes):
    return sorted(votes[["item", "worker", "label"]].itertuples(index=False, name=None))


def pairs(frame, first="item", second="label"):
    return list(zip(frame[first], frame[second], strict=True))


def aside(export):
    return pairs(export.set_aside, "row", "reason")
