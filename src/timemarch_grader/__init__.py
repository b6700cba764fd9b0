"""Releases assignments and grades them in a batch. Needs the `classroom` extra."""

from typing import Any

# A parsed JSON object, from a source that cannot be relied on to follow a schema.
Json = dict[str, Any]


class ClassroomError(ValueError):
    """A file cannot be used; the message says why, in a lecturer's terms."""
