"""Each kind of file or frame as a lazy table with its header found."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from io import SEEK_END, StringIO
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from trafficast.errors import InputError, listed, unknown
from trafficast.inputs.columns import coded_text, unescaped
from trafficast.inputs.header import Row, find_header, is_prose
from trafficast.inputs.sources import File, expand, in_utf8, unpacked

OVERFLOW = "\0overflow"
"""The column that catches a cell beyond the header's last."""
_HEAD_ROWS, _HEAD_BYTES = 100, 1 << 19
_LONG_WIDTH = 16
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


@dataclass(frozen=True)
class Scan:
    """A table that is not read yet. The cells of text files and workbooks stay text, so ids are never merged."""

    name: str
    lazy: pl.LazyFrame
    first_row: int = 1  # as the user sees it
    above: Sequence[Row] = ()
    separator: str | None = None  # of a text file
    remarks: tuple[str, ...] = ()
    text: File | None = None
    sample: Row = ()  # one row of a text file

    @property
    def columns(self) -> list[str]:
        return [name for name in self.lazy.collect_schema().names() if name != OVERFLOW]

    def coded(self) -> "Scan":
        """The scan of a long text table with its cells as codes, which are made while each piece is still in cache."""
        if not self.separator or len(self.columns) > _LONG_WIDTH:
            return self
        # Numbers with many decimals seldom repeat.
        fine = {name for name, cell in zip(self.columns, self.sample, strict=False) if re.search(r"[.,]\d{3}", cell)}
        names = [name for name in [*self.columns, OVERFLOW] if name not in fine]
        return replace(self, lazy=self.lazy.cast({name: coded_text() for name in names}))


def scans(source: Any, *, encoding: str | None = None, sheet: str | None = None) -> Iterator[Scan]:
    """The tables in a file, an archive, a glob, a frame or a list of those, one at a time."""
    for part in expand(source):
        if not isinstance(part, Path):
            yield Scan("The table", _frame(part))
            continue
        for file in unpacked(part):
            if not file.read(1 << 12).strip():
                raise InputError(f"{file.name} is empty.")
            if file.suffix in (".parquet", ".pq"):
                yield Scan(file.name, _parquet(file))
            elif file.suffix in _WORKBOOKS:
                yield _workbook(file, sheet)
            else:
                text, used = in_utf8(file, encoding)
                remarks = () if used == "utf-8" else (f"Encoding: {used} (--encoding names another)",)
                reader = _json if file.suffix in (".json", ".jsonl", ".ndjson") else _delimited
                yield reader(text, remarks)


def _frame(source: Any) -> pl.LazyFrame:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy()
    if not type(source).__module__.startswith("pandas"):
        raise InputError(f"A {type(source).__name__} is not a table. Give a file, or a Polars or pandas frame.")
    frame = source.to_frame(source.name or "y") if source.ndim == 1 else source
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    columns: dict[str, pl.Series] = {}
    for at, label in enumerate(frame.columns):  # through NumPy, so that PyArrow is not needed
        name = ":".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)
        column = frame.iloc[:, at]
        if name in columns and not column.equals(frame.iloc[:, list(columns).index(name)]):
            raise InputError(f"The table has two columns named {name}. Rename one.")
        columns[name] = _series(column)
    return pl.LazyFrame(columns)


def _series(column: Any) -> pl.Series:
    if zone := getattr(column.dtype, "tz", None):
        if not hasattr(zone, "key") and not hasattr(zone, "zone"):  # a bare offset
            return _series(column.astype(object))
        return _series(column.dt.tz_convert(None)).dt.replace_time_zone("UTC").dt.convert_time_zone(str(zone))
    if column.dtype.name.startswith("period"):
        return _series(column.dt.start_time)
    if column.dtype.kind == "M":
        return pl.Series(column.to_numpy("datetime64[us]"))
    if column.dtype.kind in "iufb" and isinstance(column.dtype, np.dtype):
        return pl.Series(column.to_numpy(), nan_to_null=True)
    codes, values = column.factorize()
    return pl.Series([*map(_text, values), None], dtype=pl.String).gather(codes)


def _parquet(file: File) -> pl.LazyFrame:
    try:
        lazy = pl.scan_parquet(file.content, glob=False)
        lazy.collect_schema()
    except (pl.exceptions.PolarsError, OSError):
        raise InputError(f"{file.name} is not a whole Parquet file. It may be cut short: fetch it again.") from None
    return lazy


def _workbook(file: File, sheet: str | None) -> Scan:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with file.open() as opened:
            book = CalamineWorkbook.from_filelike(opened)
        if sheet is not None and str(sheet) not in book.sheet_names:
            raise unknown("sheet", sheet, book.sheet_names)
        names = book.sheet_names if sheet is None else [str(sheet)]
        sheets = {
            name: _sheet_rows(book.get_sheet_by_name(name, load_merged_cells=file.suffix != ".ods")) for name in names
        }
    except CalamineError as error:
        raise InputError(f"{file.name} is not a whole workbook ({error}). Save it again as .xlsx or CSV.") from None
    tables = [name for name, rows in sheets.items() if not all(map(is_prose, rows[:_HEAD_ROWS]))]
    if len(tables) != 1:
        problem = f"has data in the sheets {listed(tables, 12)}. Choose one with --sheet" if tables else "holds no data"
        raise InputError(f"{file.name} {problem}.")
    rows = sheets[tables[0]]
    header = find_header(rows[:_HEAD_ROWS])
    remarks = (f"Sheet: {tables[0]}",) if len(book.sheet_names) > 1 else ()
    return Scan(file.name, _of_rows(header.names, rows[header.body :]), header.body + 1, header.above, None, remarks)


def _sheet_rows(sheet: Any) -> list[list[str]]:
    """A sheet's cells as text. One that is merged down a column stands in each of its rows."""
    rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _text(cell: object) -> str:
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(cell, datetime):  # spreadsheets hold 08:00 as 07:59:59.999
        cell = (cell + timedelta(milliseconds=500)).replace(microsecond=0)
    return "" if cell is None else str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _of_rows(names: Sequence[str], rows: Sequence[Sequence[object]]) -> pl.LazyFrame:
    cells = {name: [_text(row[at]) or None if at < len(row) else None for row in rows] for at, name in enumerate(names)}
    return pl.LazyFrame(cells, schema=dict.fromkeys(cells, pl.String))


def _json(file: File, remarks: tuple[str, ...]) -> Scan:
    text = file.read().decode("utf-8-sig", errors="replace")
    decoder, documents, at = json.JSONDecoder(parse_float=str, parse_int=str), [], 0
    try:
        while (at := json.decoder.WHITESPACE.match(text, at).end()) < len(text):  # type: ignore[attr-defined]
            document, at = decoder.raw_decode(text, at)
            documents.append(document)
    except json.JSONDecodeError as error:
        raise InputError(f"{file.name}, line {error.lineno}: not JSON, or cut short ({error.msg}).") from None
    records = max([*_record_lists(documents[0]), *_record_lists(documents, nested=False)], key=len, default=[])
    if not records:
        raise InputError(f'{file.name} holds no list of records such as [{{"ds": "2024-03-25", "y": 7}}].')
    names = list({name: None for record in records for name in record})
    return Scan(file.name, _of_rows(names, [list(map(record.get, names)) for record in records]), remarks=remarks)


def _record_lists(value: Any, nested: bool = True) -> Iterator[list[dict[str, Any]]]:
    """Every list of records in a JSON value. Columns of one length count as one."""
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        yield value
    elif isinstance(value, dict) and nested:
        if isinstance(value.get("columns"), list) and all(isinstance(row, list) for row in value.get("data", [0])):
            yield [dict(zip(value["columns"], row, strict=False)) for row in value["data"]]
        elif len(value) > 1 and all(isinstance(column, list) for column in value.values()):
            rows = zip(*value.values(), strict=True) if len(set(map(len, value.values()))) == 1 else ()
            yield [dict(zip(value, row, strict=True)) for row in rows if not isinstance(row[0], dict)]
        for item in value.values():
            yield from _record_lists(item)


def _delimited(file: File, remarks: tuple[str, ...]) -> Scan:
    with file.open() as opened:
        head = (opened.read(_HEAD_BYTES) + opened.readline()).decode("utf-8-sig", errors="replace")
    if head.count("\0") > len(head) / 10 or head.lstrip().startswith(("%PDF", "<!", "<?xml", "<html", "{", "[{")):
        raise InputError(f"{file.name} is not a table. Give CSV, or a file that ends in .xlsx, .parquet or .json.")
    lines = list(islice(StringIO(head), _HEAD_ROWS))
    split = {mark: _rows(lines, mark, file.name) for mark in "\t;|,"}
    separator = max(split, key=lambda mark: (_agreement(split[mark]), mark in head))
    if not any(cell.strip() for row in split[separator] for cell in row):
        raise InputError(f"{file.name} is empty.")
    header = find_header(split[separator])
    names = list(unescaped(pl.Series(header.names)))
    _check_whole(file, separator, len(names))
    if _has_stray_quote("".join(lines[header.body :]), separator):  # which Polars refuses
        text = StringIO(file.read().decode("utf-8-sig", errors="replace"))
        lazy = _of_rows([*names, OVERFLOW], _rows(text, separator, file.name)[header.body :])
        return Scan(file.name, lazy, header.body + 1, header.above, separator, remarks, file)
    skipped = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    list(islice(skipped, header.body))
    lazy = pl.scan_csv(
        file.content, has_header=False, separator=separator, skip_lines=skipped.line_num, glob=False,
        schema=dict.fromkeys([*names, OVERFLOW], pl.String), truncate_ragged_lines=True, missing_columns="insert",
        extra_columns="ignore",
    )  # fmt: skip
    return Scan(file.name, lazy, header.body + 1, header.above, separator, remarks, file, split[separator][-1])


def _rows(lines: Iterable[str], separator: str, name: str) -> list[list[str]]:
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{name} is not a table ({error}).") from None


def _has_stray_quote(text: str, separator: str) -> bool:
    """Whether a quote stands inside a bare cell, as in 12" loop, or after a space."""
    mark = re.escape(separator)
    bare = re.sub(rf'(?m)(^|(?<={mark}))"([^"]|"")*"', "", text)
    return bool(re.search(rf'[^"{mark}\n]"', bare))


def _agreement(rows: list[list[str]]) -> tuple[int, int]:
    """How many rows a separator splits into the same number of cells, and that number."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _check_whole(file: File, separator: str, width: int) -> None:
    with file.open() as opened:
        opened.seek(max(opened.seek(0, SEEK_END) - (1 << 17), 0))
        before, ended, last = opened.read().decode(errors="replace").rpartition("\n")
    cells = last.split(separator)
    if ended and len(cells) < min(width, before.rpartition("\n")[2].count(separator) + 1) and not is_prose(cells):
        row = file.read().count(b"\n") + 1
        raise InputError(f"{file.name}, row {row}: the file ends in mid-row. Fetch it again, or delete that row.")
