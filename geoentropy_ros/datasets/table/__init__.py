"""The plain table format: CSV and TSV files."""
