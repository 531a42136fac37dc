"""Test inputs from a grammar with constraints: valid, violating one, or on a boundary.

>>> spec = Spec.parse('start = age:r"[0-9]{1,3}" where { require adult: int(age) > 18; };')
>>> next(spec.generate(mode="violate")).violates
'adult'
>>> spec.score("42").stage
'valid'
"""

from ._native import (
    Error,
    Goal,
    Node,
    Sample,
    Samples,
    Score,
    Source,
    Spec,
    SpecError,
    Unsatisfiable,
    Violation,
)

__all__ = [
    "Error",
    "Goal",
    "Node",
    "Sample",
    "Samples",
    "Score",
    "Source",
    "Spec",
    "SpecError",
    "Unsatisfiable",
    "Violation",
]
