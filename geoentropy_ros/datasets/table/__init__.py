"""The plain table format: CSV and TSV files."""

from geoentropy_ros.datasets.table.reader import open_table, table_files

__all__ = ["open_table", "table_files"]
