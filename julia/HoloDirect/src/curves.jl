const Model = Union{Function,Piecewise}

"""
    brane([T,] V, phi_H; tolerance, alg, derivatives = false)
    brane([T,] V; gap, ...)

The [`Brane`](@ref) whose horizon is at `phi_H`, or a distance `gap` below the minimum of V.

- `T` is the number type: `Float64` by default, or `Float64x2`, `BigFloat` and the like.
- `V` is a [`Family`](@ref), any function of φ, or a [`Piecewise`](@ref).
- `tolerance` is about the error in ln T and ln S: by default 1e-13 in `Float64`.
- `alg` is any adaptive algorithm of DifferentialEquations.jl.
- `derivatives = true` integrates the linearised equations too, for c_s² and ζ/η.

```julia
brane(Family(1), 1.2)
brane(phi -> -3cosh(1.212phi) + 2.06phi^2, 2.0; derivatives = true).cs2
```
"""
function brane(::Type{T}, V, phi_H = nothing; gap = nothing, options...) where {T}
    phi_H === gap === nothing && throw(ArgumentError("give the horizon as phi_H or as gap"))
    return only(curve(T, V, listed(phi_H); gap = listed(gap), options...))
end

listed(x) = x === nothing ? nothing : [x]

"""
    curve([T,] V, phi_H; options...)
    curve([T,] V; gap, options...)
    curve([T,] V; points = 200, options...)

The [`Curve`](@ref) of branes at many horizons, on all of Julia's threads. The options are those of
[`brane`](@ref). Without horizons, it takes `points` even ones between 0 and the minimum of V, or
the end of V if there is none.
"""
function curve(
    ::Type{T},
    V,
    phi_H = nothing;
    gap = nothing,
    points::Integer = 200,
    alg = default_algorithm(T),
    tolerance::Real = default_tolerance(T),
    derivatives::Bool = false,
) where {T}
    form = Piecewise{T}(V)
    at = horizons(form, phi_H, gap, points)
    return shoot_all(form, at, alg, checked_tolerance(T, tolerance), Val(derivatives))
end

number_type(V) = Float64
number_type(::Piecewise{T}) where {T} = T

brane(V::Model, phi_H = nothing; options...) = brane(number_type(V), V, phi_H; options...)
curve(V::Model, phi_H = nothing; options...) = curve(number_type(V), V, phi_H; options...)

function horizons(V::Piecewise{T}, phi_H, gap, points) where {T}
    phi_H === nothing || gap === nothing || throw(ArgumentError("give phi_H or gap, not both"))
    gap === nothing || return Horizon{T}[Physics.horizon_at_gap(V, x) for x in gap]
    phi_H === nothing || return Horizon{T}[Horizon(V, x) for x in phi_H]
    last = Physics.has_minimum(V) ? V.phi_min : Physics.phi_max(V)
    return Horizon{T}[Horizon(V, last * i / (points + 1)) for i in 1:points]
end

function shoot_all(V::Piecewise{T}, horizons, alg, tolerance::T, derivatives::Val) where {T}
    branes = Vector{Brane{T}}(undef, length(horizons))
    taken = Threads.Atomic{Int}(0)
    function work()  # branes differ in cost, so each task takes the next that is free
        while (i = Threads.atomic_add!(taken, 1) + 1) <= length(horizons)
            branes[i] = shoot(V, horizons[i], alg, tolerance, derivatives)
        end
    end
    tasks = min(max(Threads.nthreads(), 2), length(horizons))  # 2: precompiling has one thread
    helpers = [Threads.@spawn(work()) for _ in 2:tasks]
    try
        work()
    finally  # an error or Ctrl-C stops the helpers too
        taken[] = length(horizons)
    end
    foreach(wait, helpers)
    return Curve(branes)
end
