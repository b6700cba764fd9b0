"""One step of each method. `past` lists up to three (x, v, a), the newest last."""

from timemarch.core.types import Array
from timemarch.structural.structure import Structure


def newmark_step(
    system: Structure,
    t: float,
    past: list,
    h: float,
    beta: float = 1 / 4,
    gamma: float = 1 / 2,
) -> tuple[Array, Array, Array]:
    """Average the old and the new acceleration: by beta in x, and by gamma in v."""
    x, v, a = past[-1]
    x_known = x + h * v + h**2 * (1 / 2 - beta) * a
    v_known = v + h * (1 - gamma) * a
    p, q = beta * h**2, gamma * h
    a_new = system.acceleration(system.force(t + h), x_known, v_known, p, q)
    return x_known + p * a_new, v_known + q * a_new, a_new


def wilson_step(
    system: Structure, t: float, past: list, h: float, theta: float = 1.4
) -> tuple[Array, Array, Array]:
    """Let the acceleration be linear, and balance the forces at t + theta h."""
    x, v, a = past[-1]
    s = theta * h
    F = (1 - theta) * system.force(t) + theta * system.force(t + h)
    a_far = system.acceleration(
        F, x + s * v + s**2 / 3 * a, v + s / 2 * a, s**2 / 6, s / 2
    )
    a_new = a + (a_far - a) / theta
    return x + h * v + h**2 * (a / 3 + a_new / 6), v + h * (a + a_new) / 2, a_new


def houbolt_step(
    system: Structure, t: float, past: list, h: float
) -> tuple[Array, Array, Array]:
    """Differentiate the cubic through the new position and the three before it."""
    if len(past) < 3:
        return newmark_step(system, t, past, h)
    oldest, older, old = (x for x, _, _ in past)
    x_known = (5 * old - 4 * older + oldest) / 2
    v_known = (11 * x_known - 18 * old + 9 * older - 2 * oldest) / (6 * h)
    p, q = h**2 / 2, 11 * h / 12
    a_new = system.acceleration(system.force(t + h), x_known, v_known, p, q)
    return x_known + p * a_new, v_known + q * a_new, a_new


def central_difference_step(
    system: Structure, t: float, past: list, h: float
) -> tuple[Array, Array, Array]:
    """Move with the velocity of mid-step, then find the acceleration there."""
    x, v, a = past[-1]
    v_half = v + h / 2 * a
    x_new = x + h * v_half
    a_new = system.acceleration(system.force(t + h), x_new, v_half, 0, h / 2)
    return x_new, v_half + h / 2 * a_new, a_new


def generalized_alpha_step(
    system: Structure, t: float, past: list, h: float, rho: float = 0.8
) -> tuple[Array, Array, Array, Array]:
    """Newmark's formulas on a filtered acceleration b, which is carried along."""
    x, v, a = past[-1][:3]
    b = past[-1][-1]  # at first there is no fourth entry, and b = a
    beta, gamma = 1 / (1 + rho) ** 2, 1 / 2 + (1 - rho) / (1 + rho)
    b_known = (rho * a + (1 - 2 * rho) * b) / (2 - rho)
    x_known = x + h * v + h**2 * ((1 / 2 - beta) * b + beta * b_known)
    v_known = v + h * ((1 - gamma) * b + gamma * b_known)
    p, q = beta * h**2 / (2 - rho), gamma * h / (2 - rho)
    a_new = system.acceleration(system.force(t + h), x_known, v_known, p, q)
    return x_known + p * a_new, v_known + q * a_new, a_new, b_known + a_new / (2 - rho)
