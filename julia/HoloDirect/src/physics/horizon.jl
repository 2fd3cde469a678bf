# The horizon, a = 0, is a regular singular point. The flow leaves it along a power series.

"A horizon in the coordinate of `equations.jl`: φ_H, and s = gap/φ_min below the minimum or else 1."
struct Horizon{T}
    phi::T
    s::T
    below_minimum::Bool
end

"The horizon at `phi_H`, which may have more digits than `T`: they count towards the gap."
function Horizon(V::Piecewise{T}, phi_H::Real) where {T}
    has_minimum(V) || return Horizon(T(phi_H), one(T), false)
    wide = phi_H isa T ? T : BigFloat
    return Horizon(V, T(phi_H), T(wide(V.phi_min) - wide(phi_H)) + V.phi_min_remainder)
end

Horizon(V::Piecewise{T}, phi_H::T, gap::T) where {T} =
    gap > 0 ? Horizon(phi_H, gap / V.phi_min, true) : Horizon(phi_H, one(T), false)

"The horizon at a distance `gap` below the minimum of V."
function horizon_at_gap(V::Piecewise{T}, gap::Real) where {T}
    has_minimum(V) ||
        throw(ArgumentError("a gap is the distance from the minimum of V, and V has none"))
    return Horizon(V, V.phi_min - T(gap) + V.phi_min_remainder, T(gap))
end

"Why no flow leaves this horizon, or `OK`."
function admissible(flow::Flow, horizon::Horizon)
    0 <= horizon.phi <= phi_max(flow.V) || return OUTSIDE_POTENTIAL
    V, dV = potential(flow, horizon.phi, horizon.s)
    return V >= 0 ? NO_HORIZON : abs(dV) < 1e-290 ? FIXED_POINT : OK
end

"The Taylor coefficients in a of φ - φ_H, X, q and I, and the value of V at the horizon."
struct Series{N}
    phi_H::N
    s_H::N
    V_H::N
    δ::Vector{N}
    X::Vector{N}
    q::Vector{N}
    I::Vector{N}
end

function Series(flow::Flow{T}, phi_H::N, s_H::N) where {T,N}
    order = precision(T) ÷ 4
    offset = offset!(flow, phi_H, s_H)
    taylor = shifted(view(flow.V.coefficients, :, flow.piece), offset)
    δ, X, X², q, I, V, dV = ntuple(_ -> zeros(N, order + 2), Val(7))
    powers = zeros(N, order + 1, length(taylor) - 1)  # column j + 1 is the series of δʲ
    powers[1, 1], V[1] = 1, taylor[1]
    for n in 0:order  # the coefficient of aⁿ in each equation
        for j in 1:min(n, length(taylor) - 2)
            powers[n+1, j+1] = convolution(δ, view(powers, :, j), n, 1:n-j+1)
        end
        for j in 0:min(n, length(taylor) - 2)
            dV[n+1] += (j + 1) * taylor[j+2] * powers[n+1, j+1]
        end
        q[n+2] = -flow.third * (4V[n+1] + 12q[n+1] + 2convolution(q, X², n, 1:n)) / (n + 1)
        force = dV[n+1] + 4flow.third * convolution(V, X, n, 1:n)
        for j in 2:n
            force -= (n - j + 1) * q[j+1] * X[n-j+2]
        end
        X[n+1] = force / ((n + 1) * q[2])  # q₁ = -4V/3 joins the two terms in Xₙ
        X²[n+1] = convolution(X, X, n, 0:n)
        δ[n+2], I[n+2] = X[n+1] / (n + 1), X²[n+1] / (n + 1)
        V[n+2] = convolution(dV, X, n, 0:n) / (n + 1)
    end
    pop!(X)
    return Series(phi_H, s_H, taylor[1], δ, X, q, I)
end

"How far in a the series holds to `tolerance`, and stays on the piece that it was built from."
function reach(flow::Flow{T}, series::Series, tolerance) where {T}
    magnitude(x) = abs(Float64(real(x)))
    (; δ, X, q, I) = series
    a = 0.25
    for n in length(X)-2:length(X)-1
        term = max(magnitude(X[n+1] / X[1]), magnitude(q[n+2] / q[2]), magnitude(I[n+2]))
        a = min(a, (Float64(tolerance) / 10term)^(1 / n))
    end
    phi = Float64(real(series.phi_H))
    left, right = Float64(flow.V.breaks[flow.piece]), Float64(flow.V.breaks[flow.piece+1])
    room = (real(X[1]) < 0 ? phi - left : right - phi) + (right - left) / 5000
    while a > 0 && magnitude(evalpoly(T(a), δ)) > min(room, phi / 2)
        a *= 0.7
    end
    return T(a)
end

"The state (w, ξ, q, I) at a small a."
function state(flow::Flow, series::Series, a)
    δ = evalpoly(a, series.δ)
    phi, s = series.phi_H + δ, series.s_H - flow.k * δ
    ξ = evalpoly(a, series.X) / (phi * s)
    return phi / s, ξ, evalpoly(a, series.q), evalpoly(a, series.I)
end

"The integral of exp(a + 2I/3) from the horizon to a small a, which fixes u there."
function distance(series::Series{T}, a) where {T}
    exponent_slope = 2 * derivative(series.I) / 3
    exponent_slope[1] += 1
    integrand = [one(T)]
    for n in 0:length(exponent_slope)-1
        push!(integrand, convolution(integrand, exponent_slope, n, 0:n) / (n + 1))
    end
    return a * evalpoly(a, integrand ./ eachindex(integrand))
end
