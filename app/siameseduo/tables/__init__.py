"""Files of readings and examples, as people save them."""

from siameseduo.tables.columns import Table, read_table
from siameseduo.tables.files import read_cells
from siameseduo.tables.options import TableOptions
from siameseduo.tables.times import parse_times
from siameseduo.tables.writing import write_csv

__all__ = ["Table", "TableOptions", "parse_times", "read_cells", "read_table", "write_csv"]
