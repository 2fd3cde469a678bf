"""
    Piecewise(breaks, centres, coefficients, phi_min = Inf)

The one form of V(φ) that the solver takes, and the one that Python passes:
V = Σₖ `coefficients[k + 1, i]` (φ - `centres[i]`)ᵏ between `breaks[i]` and `breaks[i + 1]`.

The first piece is centred on the maximum at 0, and another on the first minimum `phi_min`, if there
is one. Their linear coefficients are exactly zero, so V′ keeps its relative accuracy however close
to a fixed point it is needed. `V(phi)` and `V(phi, n)` give V and its nth derivative.
"""
struct Piecewise{T<:AbstractFloat}
    breaks::Vector{T}
    centres::Vector{T}
    coefficients::Matrix{T}
    phi_min::T
    phi_min_remainder::T  # what rounding took from phi_min

    function Piecewise(
        breaks::Vector{T}, centres::Vector{T}, c::Matrix{T}, phi_min = Inf, remainder = 0
    ) where {T<:AbstractFloat}
        require(condition, text) = condition || throw(ArgumentError("a piecewise V needs $text"))
        require(
            length(breaks) - 1 == length(centres) == size(c, 2) > 0 && size(c, 1) > 2,
            "one centre and at least three coefficients between each two breaks",
        )
        require(all(x -> all(isfinite, x), (breaks, centres, c)), "finite numbers")
        require(iszero(breaks[1]) && issorted(breaks), "breaks that rise from 0")
        require(
            iszero(centres[1]) && c[1, 1] == -3 && iszero(c[2, 1]) && -2 < c[3, 1] < 0,
            "V(0) = -3, V'(0) = 0 and -4 < V''(0) < 0",
        )
        require(
            !isfinite(phi_min) || (phi_min > 0 && phi_min in centres),
            "a piece that is centred on phi_min",
        )
        return new{T}(breaks, centres, c, T(phi_min), T(remainder))
    end
end

const TERMS = 13  # of a piece in Float64, and of the closed-form family

Base.broadcastable(V::Piecewise) = Ref(V)

phi_max(V::Piecewise) = V.breaks[end]
has_minimum(V::Piecewise) = isfinite(V.phi_min)
mass_squared(V::Piecewise) = 2 * V.coefficients[3, 1]

"ν = 4 - Δ, the exponent of the source, without the cancellation near Δ = 4."
source_exponent(V::Piecewise) = -mass_squared(V) / (2 + sqrt(4 + mass_squared(V)))

"The piece that holds `phi`, or the nearest one. The search walks from `piece`."
@inline function locate(V::Piecewise, phi, piece::Int = 1)
    @inbounds while piece > 1 && phi < V.breaks[piece]
        piece -= 1
    end
    @inbounds while piece < length(V.centres) && phi > V.breaks[piece+1]
        piece += 1
    end
    return piece
end

"V and V′ at a distance `x` from the centre of a piece."
@inline function value_and_slope(V::Piecewise, piece::Int, x)
    c, terms = V.coefficients, size(V.coefficients, 1)
    return terms == TERMS ? horner(c, TERMS, piece, x) : horner(c, terms, piece, x)  # to unroll it
end

# V = even(x²) + x odd(x²): two short chains of operations run faster than one long one.
@inline function horner(c, terms, piece, x)
    x² = x * x
    even = odd = d_even = d_odd = zero(x)
    @inbounds isodd(terms) && (even += c[terms, piece])
    @inbounds for i in 1:terms÷2
        k = 2 * (terms ÷ 2 - i + 1)
        d_even, d_odd = muladd(d_even, x², even), muladd(d_odd, x², odd)
        even, odd = muladd(even, x², c[k-1, piece]), muladd(odd, x², c[k, piece])
    end
    return muladd(x, odd, even), muladd(2x, muladd(x, d_odd, d_even), odd)
end

function (V::Piecewise{T})(phi::Real, n::Integer = 0) where {T}
    0 <= phi <= phi_max(V) || return T(NaN)
    piece = locate(V, phi)
    c = shifted(view(V.coefficients, :, piece), T(phi) - V.centres[piece])
    return n < length(c) ? factorial(n) * c[n+1] : zero(T)
end

function Base.show(io::IO, V::Piecewise{T}) where {T}
    short(x) = round(Float64(x); sigdigits = 8)
    bottom = has_minimum(V) ? "minimum at φ = $(short(V.phi_min))" : "no minimum"
    delta = short(4 - source_exponent(V))
    print(io, "Piecewise{$T} on [0, $(short(phi_max(V)))]: Δ = $delta, $bottom")
end
