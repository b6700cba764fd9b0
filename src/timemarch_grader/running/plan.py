"""What the tests' process is told before a run: the cells, and whose each name is."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

PLAN_FILE = "plan.json"


@dataclass(frozen=True)
class Step:
    """One cell to run.

    Attributes:
        trusted: The master's Python for the tests' process; "" for a student's cell.
        public: What the student's process gets, which the student has seen already.
        is_shown: Whether its output is kept for the lecturer.
    """

    name: str
    role: str
    trusted: str = ""
    public: str = ""
    points: float = 0
    is_shown: bool = False


@dataclass(frozen=True)
class Names:
    """What the master's source says about names.

    Attributes:
        answers: Those that the model answers assign, and that tests get from a student.
        given: Those that given cells bind.
        reserved: Those that given cells and tests bind.
        imports: Statements by which tests get modules that only an answer imports.
        words: The words in the master's strings.
    """

    answers: list[str]
    given: list[str]
    reserved: list[str]
    imports: dict[str, str]
    words: list[str]


@dataclass(frozen=True)
class Plan:
    """A run. `methods` is None for the model answers; see `TrustedSide`."""

    steps: list[Step]
    names: Names
    methods: list[str] | None

    def encoded(self) -> bytes:
        """The content of the plan's file."""
        return json.dumps(asdict(self)).encode()

    @classmethod
    def take(cls, path: Path) -> "Plan":
        """Read a plan and delete its file, before any of the student's code runs."""
        stored = json.loads(path.read_bytes())
        path.unlink()
        steps = [Step(**step) for step in stored["steps"]]
        return cls(steps, Names(**stored["names"]), stored["methods"])
