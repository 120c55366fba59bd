"""Makes sheets, imports them, and reads back what was stored."""

import io

from openpyxl import Workbook


def workbook(*sheets, formats=()):
    book, file = Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    for cell, number_format in formats:
        sheet[cell].number_format = number_format
    book.save(file)
    return file.getvalue()


def send(api, kind, content, **query):
    content = content.encode() if isinstance(content, str) else content
    return api.post(f"/v1/imports/{kind}", content=content, params=query)


def stored_ratings(api, cases):
    pages = (api.ok("GET", f"/v1/cases/{case}/ratings")["items"] for case in cases)
    return [[(rating["rater"], rating["grs"]) for rating in page] for page in pages]


def stored_events(api, case):
    events = api.ok("GET", f"/v1/cases/{case}/events")["events"]
    return [(event["event"], event["start"], event["end"]) for event in events]


def two_cases(api):
    """The ids of two new cases, whose references are 007 and OR-2."""
    return [api.upload(name.encode(), reference=name)["id"] for name in ("007", "OR-2")]
