# Where a flow ends, and what is read off there.

const LARGEST_LOG = 690  # of |ln T| + |ln S|, for T, S and TS to be doubles

"The outcome that a state decides, or `nothing` while the flow must go on."
function verdict(flow::Flow{T}, w, ξ, q, tolerance) where {T}
    phi, s = field(flow, w)
    ν, X = flow.ν, phi * s * ξ
    phi <= phi_max(flow.V) && q > 0 && abs(X) < 1e6 || return RUNAWAY
    phi > 0 || return NEGATIVE_SOURCE
    # Crossing φ = 0 at a finite speed is a pole of ξ. A singularity has no finite speed.
    if X < -1e6 * phi
        V, dV = potential(flow, phi, s)
        abs(dV + 4flow.third * V * X) * phi < 0.01 * q * X^2 && return NEGATIVE_SOURCE
    end
    # The rest of the flow is linear once V′ is, and φ no longer acts on the metric.
    small = max(tolerance * ν^2 * (2 - ν), 8 * eps(T))
    if abs(1 - q) < 2tolerance && phi^2 < small
        _, dV = potential(flow, phi, s)
        if abs(dV / (mass_squared(flow.V) * phi) - 1) < small
            return 4 - ν + s * ξ > 0 ? OK : NEGATIVE_SOURCE
        end
    end
    near = max(1e-7, 10 * Float64(tolerance)) * phi
    if abs(X) < near
        _, dV = potential(flow, phi, s)
        abs(dV) < -near * flow.V(phi, 2) && return OTHER_FIXED_POINT
    end
    return nothing
end

logarithm(x) = log(x)
logarithm(x::Complex) = complex(log(real(x)), imag(x) / real(x))

"""
ln T and ln S from the state at a large a, where ((4 - ν) φ + X)/(4 - 2ν) = (Λ e⁻ᵃ)^ν has no part of
the subleading mode. Then S = π/Λ³ and T = -V(φ_H) exp(-2I/3)/(3π Λ).
"""
function read_off(flow::Flow{T}, V_H, a, w, ξ, I) where {T}
    ν, (phi, s) = flow.ν, field(flow, w)
    log_Λ = a + logarithm(phi * (4 - ν + s * ξ) / (4 - 2ν)) / ν
    I += ν * phi^2 / 2  # from here to the boundary
    return logarithm(-V_H * flow.third) - log(T(π)) - 2flow.third * I - log_Λ, log(T(π)) - 3log_Λ
end
