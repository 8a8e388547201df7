"""The one place that reads and writes tables: CSV, TSV and JSON lines, as people and spreadsheets save them."""

from legato_lab.tables.reading import read_table
from legato_lab.tables.rows import Row, Table, column_name, name_key
from legato_lab.tables.writing import write_csv

__all__ = ["Row", "Table", "column_name", "name_key", "read_table", "write_csv"]
