"""The eigensystem of a reversible DNA rate matrix, for a different matrix in every lane."""

from bfexplorer.compiled.compiler import inlined
from bfexplorer.compiled.lanes import Lanes, absolute, if_less, like, sqrt

Vector = tuple[Lanes, Lanes, Lanes, Lanes]  # one entry for each of A, C, G and T

_ROTATIONS = 12  # four sweeps; Jacobi's method converges quadratically


@inlined
def _rate_product(flows: tuple, x: Vector, y: Vector) -> Lanes:
    """x'(diag(pi) Q)y, from the equilibrium flow between each pair of bases."""
    total = flows[0] * (x[0] - x[1]) * (y[1] - y[0]) + flows[1] * (x[0] - x[2]) * (y[2] - y[0])
    total += flows[2] * (x[0] - x[3]) * (y[3] - y[0]) + flows[3] * (x[1] - x[2]) * (y[2] - y[1])
    return total + flows[4] * (x[1] - x[3]) * (y[3] - y[1]) + flows[5] * (x[2] - x[3]) * (y[3] - y[2])


@inlined
def _combine(a: Lanes, x: Vector, b: Lanes, y: Vector) -> Vector:
    return a * x[0] + b * y[0], a * x[1] + b * y[1], a * x[2] + b * y[2], a * x[3] + b * y[3]


@inlined
def eigensystem(exchange: tuple, frequencies: Vector) -> tuple[tuple, tuple[Vector, Vector, Vector]]:
    """The three nonzero eigenvalues of the normalised Q, and right eigenvectors r with sum(pi r r) = 1.

    Then P(t)[i, j] = (i == j) + the sum over the three of expm1(value t) r[i] r[j] pi[j].
    """
    a, c, g, t = frequencies
    flows = (
        exchange[0] * a * c,
        exchange[1] * a * g,
        exchange[2] * a * t,
        exchange[3] * c * g,
        exchange[4] * c * t,
        exchange[5] * g * t,
    )
    scale = 0.5 / (flows[0] + flows[1] + flows[2] + flows[3] + flows[4] + flows[5])

    # HKY's eigenvectors are known, and exclude the stationary one: what is left for GTR is 3 by 3.
    purines, pyrimidines, zero = a + g, c + t, like(a, 0.0)
    up, down = sqrt(pyrimidines / purines), 0.0 - sqrt(purines / pyrimidines)
    p = (up, down, up, down)
    q = (sqrt(g / (a * purines)), zero, 0.0 - sqrt(a / (g * purines)), zero)
    r = (zero, sqrt(t / (c * pyrimidines)), zero, 0.0 - sqrt(c / (t * pyrimidines)))
    pp, qq, rr = _rate_product(flows, p, p), _rate_product(flows, q, q), _rate_product(flows, r, r)
    pq, pr, qr = _rate_product(flows, p, q), _rate_product(flows, p, r), _rate_product(flows, q, r)

    for _ in range(_ROTATIONS):
        pq = if_less(absolute(pq), -1e-17 * pp, 0.0, pq)  # subnormal squares would be slow
        gap = 0.5 * (qq - pp)
        tangent = if_less(gap, 0.0, 0.0 - pq, pq) / (absolute(gap) + sqrt(gap * gap + pq * pq) + 1e-30)
        cosine = 1.0 / sqrt(1.0 + tangent * tangent)
        sine = tangent * cosine
        # Rotate p and q, then rename (q, r, p) as (p, q, r) so that the next turn takes the next pair.
        p, q, r = _combine(sine, p, cosine, q), r, _combine(cosine, p, 0.0 - sine, q)
        pp, qq, rr = qq + tangent * pq, rr, pp - tangent * pq
        pq, pr, qr = sine * pr + cosine * qr, zero, cosine * pr - sine * qr
    return (pp * scale, qq * scale, rr * scale), (p, q, r)
