"""The boundary between the tests' process and the student's, which carries data only.

The tests' side is trusted, and assumes that the other side may send any bytes.
"""

from timemarch_grader.running.outcomes import BoundaryError

MOST_DEPTH = 150
# What msgpack carries. A list starts with a tag that says what the rest of it means.
Node = None | bool | int | float | str | bytes | list


def require(holds: object, what: str) -> None:
    """Refuse a message that the encoder would not have written."""
    if not holds:
        raise BoundaryError(f"a malformed {what} was sent to the tests")
