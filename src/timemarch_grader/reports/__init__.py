"""Writes spreadsheets, pages, and the files that a platform imports."""
