"""The book's machinery: its Sphinx extension, its syllabus and `timemarch init`."""
