const MOST_DIGITS = 50  # the coefficients of Feagin14 have 60
const REFINEMENT = 30  # the ratio of the two tolerances

"""
    reference(V, phi_H; digits = 25)
    reference(V; gap, digits = 25)

T and S to `digits` significant digits, at most $MOST_DIGITS: a `Brane{BigFloat}` for one horizon,
or a `Curve{BigFloat}` for a vector of them.

Each brane is solved at two tolerances, $REFINEMENT times apart. The finer result is kept, and its
`error` is the difference, with an allowance for rounding. Where that is too large, both tolerances
are tightened, going from `Float64x2` to `Float64x3` and `BigFloat` as needed. If it stays too
large, `error` says so.

A horizon stands for the decimal that it prints as, like a parameter of [`Family`](@ref), and may be
a string. `V` is a `Family` or a function that is exact in `BigFloat`; see [`Piecewise`](@ref).

```julia
reference(Family(1), 1.2)
reference(phi -> -3cosh(phi), ["0.5", "1"]; digits = 30)
```
"""
function reference(V, phi_H = nothing; gap = nothing, digits::Integer = 25, phi_max::Real = 30)
    (phi_H === nothing) != (gap === nothing) || throw(ArgumentError("give one of phi_H and gap"))
    1 <= digits <= MOST_DIGITS || throw(ArgumentError("digits must lie between 1 and $MOST_DIGITS"))
    V isa Piecewise && throw(ArgumentError("a reference needs the exact V, not a rounded form"))
    given = something(phi_H, gap)
    result = setprecision(256) do
        values = BigFloat[Physics.exactly(x) for x in (given isa AbstractVector ? given : [given])]
        refine(V, values, gap !== nothing, 10.0^-digits, phi_max)
    end
    return given isa AbstractVector ? Curve(result) : only(result)
end

function refine(@nospecialize(V), values::Vector{BigFloat}, are_gaps::Bool, goal::Float64, phi_max)
    result = Vector{Brane{BigFloat}}(undef, length(values))
    open, tolerance = collect(eachindex(values)), min(10goal, 1e-8)
    for T in (Float64x2, Float64x3, BigFloat)
        finest = max(Float64(100 * eps(T)), 1e-57)
        (isempty(open) || tolerance / REFINEMENT < finest) && continue
        # Each type is compiled only if it is needed.
        form = Base.invokelatest(() -> Piecewise{T}(V; phi_max))
        while !isempty(open) && tolerance / REFINEMENT >= finest
            result[open] = Base.invokelatest(compare, form, values[open], are_gaps, tolerance)
            filter!(i -> result[i].error > goal, open)
            tolerance /= REFINEMENT
            tolerance < 1e-10goal && return result  # tighter ones would take hours
        end
    end
    return result
end

"The branes at the finer of two tolerances. A failure has the error NaN if both agree on it."
function compare(V::Piecewise{T}, values, are_gaps::Bool, tolerance::Float64) where {T}
    at = are_gaps ? horizons(V, nothing, values, 0) : horizons(V, values, nothing, 0)
    solve(tolerance) = shoot_all(V, at, default_algorithm(T), T(tolerance), Val(false))
    rough = Threads.@spawn solve(tolerance)
    return map(solve(tolerance / REFINEMENT), fetch(rough)::Curve{T}) do fine, coarse
        difference = max(abs(fine.log_T - coarse.log_T), abs(fine.log_S - coarse.log_S))
        rounding = 100 * eps(T) * (1 + abs(fine.log_T) + abs(fine.log_S))
        error = fine.outcome == coarse.outcome ? BigFloat(difference + rounding) : BigFloat(Inf)
        Brane{BigFloat}(fine.phi_H, fine.log_T, fine.log_S, fine.outcome, NaN, NaN, error)
    end
end
