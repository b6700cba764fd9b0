"""Releases assignments and grades them in a batch. Needs the `classroom` extra."""


class ClassroomError(ValueError):
    """A file cannot be used; the message says why, in a lecturer's terms."""
