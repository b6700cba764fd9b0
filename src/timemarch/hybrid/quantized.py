"""A ball with drag under QSS2, where every event is the root of a quadratic."""

import math


def first_root(c0: float, c1: float, c2: float) -> float:
    """The smallest positive root of c0 + c1·τ + c2·τ², or infinity."""
    discriminant = c1**2 - 4 * c0 * c2
    if discriminant < 0:
        return math.inf
    w = -(c1 + math.copysign(math.sqrt(discriminant), c1)) / 2  # no cancellation
    roots = (w / c2 if c2 else math.inf, c0 / w if w else math.inf)
    return min((root for root in roots if root > 0), default=math.inf)


def qss2_ball(
    x: float, v: float, g: float, c: float, k: float, quantum: float, bounces: int
) -> tuple[list[float], int]:
    """The first impacts of x' = v, v' = -g - c·v, and the count of requantizations."""
    t, requantizations = 0.0, 0
    impacts: list[float] = []
    q0, q1 = v, -g - c * v  # the quantized velocity is the line q0 + q1·τ
    for _ in range(1_000_000):
        if len(impacts) >= bounces or (x <= 0 and v <= 0):
            return impacts, requantizations
        v1, v2 = -g - c * q0, -c * q1 / 2  # the velocity is v + v1·τ + v2·τ²
        to_quantum = min(first_root(side * quantum, v1 - q1, v2) for side in (1, -1))
        to_impact = first_root(x, q0, q1 / 2)
        tau = min(to_quantum, to_impact)
        t, x, v = t + tau, x + tau * (q0 + tau * q1 / 2), v + tau * (v1 + tau * v2)
        if to_impact <= to_quantum:
            impacts.append(t)
            x, v = 0.0, -k * v
            q0, q1 = v, -g - c * v
        else:
            requantizations += 1
            q0, q1 = v, v1 + 2 * tau * v2
    raise RuntimeError(f"A million events reach only t = {t:g}. Take a larger quantum.")
