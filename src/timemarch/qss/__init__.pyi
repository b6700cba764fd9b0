from .methods import Rule as Rule
from .methods import SynchronousRule as SynchronousRule
from .result import QssSolution as QssSolution
from .rules import Requantization as Requantization
from .rules import Snapshot as Snapshot
from .systems import SparseSystem as SparseSystem
