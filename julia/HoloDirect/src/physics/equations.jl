# With a = ln(Σ/Σ_H), X = dφ/da and q = gᵃᵃ, the equations of motion are
#
#     q dX/da = V′ + (4/3) V X,    dq/da = -(4/3) V - q (4 + (2/3) X²),    dI/da = X².
#
# They are integrated for the state (w, ξ, q, I), where ξ = d ln w/da and
#
#     φ = w s,    s = 1/(1 + k w) = 1 - k φ.
#
# A horizon below the minimum of V has k = 1/φ_min, which puts the two fixed points at w = 0 and
# w = ∞; any other has k = 0. Both φ and the gap φ_min s then keep their relative accuracy, so a gap
# of 1e-200 is resolved as well as one of 1e-2.
#
# The functions here also take complex numbers whose imaginary parts are infinitesimal. Those parts
# then carry the derivatives with respect to the horizon.

"One integration: the potential, its coordinate, and the piece that was used last."
mutable struct Flow{T}
    const V::Piecewise{T}
    const k::T
    const ν::T
    const third::T
    piece::Int
end

Flow(V::Piecewise{T}, below_minimum::Bool) where {T} =
    Flow(V, below_minimum ? inv(V.phi_min) : zero(T), source_exponent(V), inv(T(3)), 1)

"φ and s at w."
@inline function field(flow::Flow, w)
    s = inv(muladd(flow.k, w, 1))
    return w * s, s
end

"Move to the piece that holds φ, and give the distance from its centre. The gap is φ_min s."
@inline function offset!(flow::Flow, phi, s)
    flow.piece = locate(flow.V, real(phi), flow.piece)
    centre = @inbounds flow.V.centres[flow.piece]
    return centre == flow.V.phi_min && !iszero(flow.k) ? -centre * s : phi - centre
end

@inline function potential(flow::Flow, phi, s)
    offset = offset!(flow, phi, s)
    return value_and_slope(flow.V, flow.piece, offset)
end

"The derivatives of ξ, q and I with respect to a."
@inline function rates(flow::Flow, w, ξ, q)
    phi, s = field(flow, w)
    V, dV = potential(flow, phi, s)
    stretch = phi * s  # dφ/d ln w
    X² = (stretch * ξ)^2
    dξ = muladd(dV, inv(q * stretch), muladd(V, 4flow.third * ξ / q, (1 - 2s) * ξ^2))
    dq = -flow.third * muladd(4, V, q * (12 + 2X²))
    return dξ, dq, X²
end
