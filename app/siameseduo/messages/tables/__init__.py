"""Files of readings and examples, as people save them."""

from siameseduo.messages.tables.columns import Table, read_table
from siameseduo.messages.tables.files import read_cells
from siameseduo.messages.tables.options import TableOptions
from siameseduo.messages.tables.times import parse_times
from siameseduo.messages.tables.writing import write_csv

__all__ = ["Table", "TableOptions", "parse_times", "read_cells", "read_table", "write_csv"]
