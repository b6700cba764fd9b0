"""Turns CSV files and workbooks into rows, and back. Users' text stays text."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import chardet
import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from timemarch_grader import ClassroomError

Value = str | float | None
Rows = list[list[Value]]
LARGEST_TABLE = 5_000_000  # bytes
LONGEST_CELL = 32_000  # Excel holds 32,767 characters
_SPREADSHEETS_WRITE = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 "
    "cp1252 cp1250 cp1251 mac-roman gb18030 big5 cp932 cp949"
)
# A lone dash and a negative number are values, and ="007" only guards its zeros.
_FORMULA = re.compile(r'(?!-[\d.,]*\Z|="\w*"\Z)[=+\-@\t\r]')


@dataclass(frozen=True)
class Table:
    """Rows of text as they stand in a file. A workbook's sheet has no separator."""

    rows: list[list[str]]
    separator: str = ""
    encoding: str = "utf-8"


def readings(path: Path, encoding: str | None = None) -> list[Table]:
    """Each sheet of a workbook, or a text under each separator that it might use."""
    if path.stat().st_size > LARGEST_TABLE:
        raise ClassroomError(
            f"{path} is over {LARGEST_TABLE:,} bytes, which no roster is"
        )
    data = path.read_bytes()
    if data.startswith(b"PK\x03\x04"):
        return [
            Table([[cell_text(cell) for cell in row] for row in sheet.iter_rows()])
            for sheet in open_workbook(path)
        ]
    if encoding is None:
        lines = data.replace(b"\r", b"\n")  # the ends of lines must not sway the guess
        encoding = chardet.detect(
            lines,
            max_bytes=len(lines) + 1,
            include_encodings=_SPREADSHEETS_WRITE.split(),
        )["encoding"]
    if encoding is None:
        raise ClassroomError(f"{path} is not text. Save it as CSV or as .xlsx.")
    try:
        text, codec = data.decode(encoding), codecs.lookup(encoding).name
        return [Table(_split(text, mark), mark, codec) for mark in ",;\t|"]
    except (UnicodeError, LookupError) as error:
        raise ClassroomError(
            f"{path} cannot be read as {encoding} ({error}). Name its --encoding."
        ) from None
    except csv.Error as error:
        raise ClassroomError(f"{path} is not valid CSV: {error}") from None


def _split(text: str, separator: str) -> list[list[str]]:
    lines = io.StringIO(text.removeprefix("\ufeff"), newline=None)
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def open_workbook(path: Path, formulas: bool = False) -> openpyxl.Workbook:
    """A workbook for reading row by row, with formulas' results or their text."""
    try:
        workbook = openpyxl.load_workbook(
            io.BytesIO(path.read_bytes()), read_only=True, data_only=not formulas
        )
    except (BadZipFile, KeyError, ValueError, SyntaxError):
        raise ClassroomError(
            f"{path} is not an Excel workbook. Save it as .xlsx, without a password."
        ) from None
    for sheet in workbook:
        sheet.reset_dimensions()  # some programs state too few rows
    return workbook


def cell_text(cell: "openpyxl.cell.ReadOnlyCell") -> str:
    """What a cell of a workbook holds, with the zeros that Excel only shows."""
    if isinstance(cell.value, int) and set(cell.number_format or "") == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else str(cell.value)


def tidy(cell: str) -> str:
    """A cell without invisible marks, doubled spaces, or a guard of leading zeros."""
    text = unicodedata.normalize("NFC", re.sub("[\u200b\ufeff]", "", cell))
    text = re.sub(r"[^\S\n]+", " ", text).strip()
    return re.sub(r"""^="(.*)"$|^'(?=\d)""", r"\1", text)


def words(text: str) -> list[str]:
    """The words of a name or a heading, without case and accents."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return re.findall(
        r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c))
    )


def folded(text: str) -> str:
    """The `words` of a text, run together."""
    return "".join(words(text))


def storable(text: str) -> str:
    """As much of a text as a workbook's cell can hold."""
    return re.sub(
        "[\ud800-\udfff\ufffe\uffff]", "", ILLEGAL_CHARACTERS_RE.sub("", text)
    )[:LONGEST_CELL]


def csv_bytes(rows: Rows, separator: str = ",", encoding: str = "utf-8-sig") -> bytes:
    """A CSV file. Text that a spreadsheet would run gets a leading apostrophe."""

    def written(value: Value) -> Value:
        if isinstance(value, str) and _FORMULA.match(value):
            return "'" + value
        return f"{value:g}" if isinstance(value, float) else value

    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(map(written, row) for row in rows)
    return text.getvalue().encode(encoding, errors="replace")


def workbook_bytes(sheets: Mapping[str, Rows]) -> bytes:
    """A workbook with these sheets, each with a row of headings."""
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.worksheets[0])
    wrapped = openpyxl.styles.Alignment(wrap_text=True, vertical="top")
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for r, row in enumerate(rows, start=1):
            for c, value in enumerate(row, start=1):
                is_text = isinstance(value, str)
                cell = sheet.cell(r, c, storable(str(value)) if is_text else value)
                cell.alignment = wrapped
                if is_text:
                    cell.data_type, cell.number_format = "s", "@"
        for column in sheet.columns:
            widest = max(len(str(cell.value or "")) for cell in column)
            width = 40 if column[0].value == "comment" else min(widest + 3, 60)
            sheet.column_dimensions[column[0].column_letter].width = width
        sheet.freeze_panes = "A2"
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()
