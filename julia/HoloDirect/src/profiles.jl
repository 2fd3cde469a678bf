# The paper's fields against u. With g = exp(2 (I_∞ - I)/3) and Σ = eᵃ/Λ,
#
#     A = Σ² q/g²,    1/u = 1 + ∫ Σ/g da.
#
# A first integration finds Λ and I_∞. A second runs in τ = ln(1/u - 1) and stops at each u that is
# asked for, so nothing is interpolated and every algorithm keeps its order.

function along_τ(u, flow, τ)
    w, ξ, q, I, log_rate = u  # log_rate = ln(Σ/g)
    dξ, dq, dI = Physics.rates(flow, w, ξ, q)
    return SVector(w * ξ, dξ, dq, dI, 1 + 2flow.third * dI) * exp(τ - log_rate)
end

"""
    profile([T,] V, phi_H, u = 0:0.01:1; tolerance, alg)

The columns `(; u, A, Sigma, phi)` of one brane, from the boundary u = 0 to the horizon u = 1. `A`
and `Sigma` are the paper's tilded functions u²A and uΣ. The options are those of [`brane`](@ref).
"""
function profile(
    ::Type{T},
    V,
    phi_H::Real,
    u::AbstractVector{<:Real} = 0:0.01:1;
    alg = default_algorithm(T),
    tolerance::Real = default_tolerance(T),
) where {T}
    all(x -> 0 <= x <= 1, u) || throw(ArgumentError("u must lie between 0 and 1"))
    form = Piecewise{T}(V)
    return trace(form, Horizon(form, phi_H), collect(T, u), alg, checked_tolerance(T, tolerance))
end

profile(V::Model, phi_H::Real, u = 0:0.01:1; options...) =
    profile(number_type(V), V, phi_H, u; options...)

function trace(V::Piecewise{T}, horizon::Horizon{T}, u::Vector{T}, alg, tolerance::T) where {T}
    function require(outcome)
        outcome == OK && return
        phi_H = decimal(horizon.phi, 6)
        throw(ArgumentError("no profile at phi_H = $phi_H: $(message(outcome))"))
    end
    flow = Flow(V, horizon.below_minimum)
    require(Physics.admissible(flow, horizon))
    series = Series(flow, horizon.phi, horizon.s)
    a = Physics.reach(flow, series, tolerance)
    outcome, _, log_S, I_∞ = integrate(flow, series, alg, tolerance)
    require(outcome)

    log_Σ_H = (log_S - log(T(π))) / 3
    A = T[x == 1 ? 0 : 1 for x in u]
    Sigma = T[x == 1 ? exp(log_Σ_H) : 1 for x in u]
    phi = T[x == 1 ? horizon.phi : 0 for x in u]
    inside = sort!(findall(x -> 0 < x < 1, u); by = i -> -u[i])
    isempty(inside) && return (; u, A, Sigma, phi)

    stops = [log((1 - u[i]) / u[i]) for i in inside]
    log_rate_H = log_Σ_H - 2I_∞ / 3
    a = min(a, exp(min(stops[1] - log_rate_H, zero(T))) / 2)
    w, ξ, q, I = Physics.state(flow, series, a)
    span = (log_rate_H + log(Physics.distance(series, a)), stops[end] + 1)
    state = SVector(w, ξ, q, I, log_rate_H + a + 2I / 3)
    steps = (; dt = T(0.01), dtmax = T(LONGEST_STEP), tstops = stops)
    integrator = start(along_τ, state, span, flow, alg, tolerance; steps...)
    for (i, τ) in zip(inside, stops)
        while integrator.t < τ
            before = integrator.t
            step!(integrator)
            integrator.t > before || require(STEP_LIMIT)
        end
        w, _, q, I, log_rate = integrator.u
        rate = exp(log_rate + log(u[i]))  # uΣ/g
        A[i], Sigma[i] = rate^2 * q, rate * exp(2 * (I_∞ - I) / 3)
        phi[i] = Physics.field(flow, w)[1]
    end
    return (; u, A, Sigma, phi)
end
