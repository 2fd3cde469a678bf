# The integration from one horizon, on the stepping interface of DifferentialEquations.jl.

const MOST_STEPS = 200_000
const LONGEST_STEP = 1  # in a: q relaxes as exp(-4a), and an explicit method must stay stable

"The fastest method that was measured at each precision; see `examples/algorithms.jl`."
default_algorithm(::Type{T}) where {T} = precision(T) <= 106 ? Vern9() : Feagin14()

default_tolerance(::Type{T}) where {T} = T(max(10.0^round(log10(500 * Float64(eps(T)))), 1e-30))

function checked_tolerance(::Type{T}, tolerance) where {T}
    4 * eps(T) <= tolerance <= 1e-3 && return T(tolerance)
    lowest = @sprintf "%.0e" 5 * Float64(eps(T))
    throw(ArgumentError("in $T the tolerance must lie between $lowest and 1e-3"))
end

# A trial step may overflow. A large error gets it rejected, where NaN would end the integration.
error_norm(x::Number, t) = abs(x)
function error_norm(u, t)
    norm = sqrt(sum(abs2, u) / length(u))
    return isfinite(norm) ? norm : oftype(norm, 1e10)
end

# The state is (w, ξ, q, I), followed where wanted by its derivative with respect to the horizon.
# The equations take both at once, as complex numbers with an imaginary part of this size:
infinitesimal(::Flow{T}) where {T} = eps(T)

pack(::Flow, z::NTuple{4,Real}) = SVector(z)
pack(flow::Flow, z::NTuple{4,Complex}) = SVector(real.(z)..., (imag.(z) ./ infinitesimal(flow))...)
unpack(::Flow, u::SVector{4}) = Tuple(u)
unpack(flow::Flow, u::SVector{8}) = ntuple(i -> complex(u[i], u[i+4] * infinitesimal(flow)), Val(4))

# The steps are taken in t = -z, where z = exp(-ν (a - a₀)), and with v = w/z in place of w. Near
# the boundary the state is almost a polynomial in z, which a Runge-Kutta step follows exactly.
function along_z(u, flow, t)
    v, ξ, q, _ = unpack(flow, u)
    rates = Physics.rates(flow, -t * v, ξ, q)
    return pack(flow, (v * (ξ + flow.ν), rates...)) * inv(-flow.ν * t)
end

"An integrator that keeps nothing but its present state."
function start(f::F, u::SVector{N,T}, span, flow, alg, tolerance; options...) where {F,N,T}
    # Each error is weighed by its effect on ln T. Between two fixed points, those in ξ and q fade.
    ν, tiny, fading = min(flow.ν, one(T)), T(1e-290), iszero(flow.k) ? 1 : 10
    others = ntuple(_ -> one(T), Val(N - 4))
    abstol = SVector(tiny, fading * ν * tolerance, tiny, 2tolerance, (tolerance .* others)...)
    reltol = tolerance * SVector(2ν, fading, fading, 0.01, others...)
    problem = ODEProblem{false,FullSpecialize}(f, u, span, flow)
    return init(
        problem,
        alg;
        abstol,
        reltol,
        internalnorm = error_norm,
        controller = IController(T, alg),  # 15% fewer steps than the default, for the same error
        force_dtmin = true,  # the caller names that outcome, with no warning
        maxiters = typemax(Int),
        save_everystep = false,
        save_start = false,
        save_end = false,
        options...,
    )
end

"Integrate from the series to the end of the flow: the outcome, ln T, ln S and I at the boundary."
function integrate(flow::Flow{T}, series::Series{N}, alg, tolerance::T) where {T,N}
    failure(outcome) = (outcome, N(T(NaN)), N(T(NaN)), N(T(NaN)))
    a = Physics.reach(flow, series, tolerance)
    a > 0 || return failure(RUNAWAY)
    u, dt = pack(flow, Physics.state(flow, series, a)), flow.ν * a / 4
    longest = T(-expm1(-Float64(flow.ν) * LONGEST_STEP))
    integrator = start(along_z, u, (-one(T), zero(T)), flow, alg, tolerance; dt)
    for _ in 1:MOST_STEPS
        before = integrator.t
        step!(integrator)
        u, z = integrator.u, -integrator.t
        # Steps shrink without end only at a singularity.
        integrator.t - before > 1e-14 * z || return failure(RUNAWAY)
        outcome = Physics.verdict(flow, u[1] * z, u[2], u[3], tolerance)
        if outcome == OK
            v, ξ, _, I = unpack(flow, u)
            return (OK, Physics.read_off(flow, series.V_H, a - log(z) / flow.ν, v * z, ξ, I)..., I)
        end
        outcome === nothing || return failure(outcome)
        # A method at the edge of its stability never lets q settle, so then shorten its steps.
        unsettled = (u[1] * z)^2 < tolerance < abs(1 - u[3]) / 2
        limit = unsettled ? longest / 3 : longest
        dt = min(get_proposed_dt(integrator) / -before, limit) * z  # steps shrink as z does
        set_proposed_dt!(integrator, dt)
        if max(u[1], 1e90) > 1e290z  # start again from z = 1, before anything overflows
            v, rest... = unpack(flow, u)
            a, u = a - log(z) / flow.ν, pack(flow, (v * z, rest...))
            integrator = start(along_z, u, (-one(T), zero(T)), flow, alg, tolerance; dt = dt / z)
        end
    end
    return failure(STEP_LIMIT)
end

"The brane at one horizon."
function shoot(V::Piecewise{T}, horizon::Horizon{T}, alg, tolerance::T, derivatives::Val) where {T}
    (; phi, s), unknown = horizon, T(NaN)
    flow = Flow(V, horizon.below_minimum)
    outcome = Physics.admissible(flow, horizon)
    outcome == OK || return Brane(phi, unknown, unknown, outcome, unknown, unknown, unknown)
    step = infinitesimal(flow) * phi * s
    series =
        derivatives === Val(true) ? Series(flow, complex(phi, step), complex(s, -flow.k * step)) :
        Series(flow, phi, s)
    outcome, log_T, log_S, _ = integrate(flow, series, alg, tolerance)
    abs(real(log_T)) + abs(real(log_S)) > Physics.LARGEST_LOG && (outcome = OUT_OF_RANGE)
    slope(z) = z isa Complex && !isnan(real(z)) ? imag(z) / step : unknown
    return Brane(phi, real(log_T), real(log_S), outcome, slope(log_T), slope(log_S), unknown)
end
