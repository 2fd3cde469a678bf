# Any smooth function -> the piecewise form, to the rounding of the number type.

const WIDEST, NARROWEST = 0.5, 2.0^-20
const MOST_PIECES = 4000
const LARGEST = 1e100
const MARGIN = 1.01  # a fit reaches past its piece, so that no kink hides beyond its last node

struct Piece
    stop::BigFloat
    centre::BigFloat
    coefficients::Vector{BigFloat}
end

"Local polynomials for a function, from its values at Chebyshev nodes."
struct Sampled
    V::Any
    accuracy::BigFloat  # what is asked of a fit
    noise::BigFloat  # of the function's own arithmetic
    nodes::Vector{BigFloat}
    to_series::Matrix{BigFloat}
    to_powers::Matrix{BigFloat}
end

function Sampled(@nospecialize(V), bits::Int)
    terms = max(TERMS, cld(bits, 5))
    samples = terms + 3
    angles = [(2j - 1) * big(π) / 2samples for j in 1:samples]
    to_series = [cos(k * angle) * (k == 0 ? 1 : 2) / samples for k in 0:samples-1, angle in angles]
    to_powers = BigFloat[i == j <= 2 for i in 1:terms, j in 1:terms]
    for k in 3:terms  # Tₖ₊₁ = 2x Tₖ - Tₖ₋₁
        to_powers[:, k] = 2 * [0; to_powers[1:end-1, k-1]] - to_powers[:, k-2]
    end
    noise = 30 * eps(float(V(big(WIDEST) / 64)))
    return Sampled(V, big(2.0)^-bits, noise, cos.(angles), to_series, to_powers)
end

function value_or_nan(@nospecialize(V), phi)
    try
        return BigFloat(V(phi))::BigFloat
    catch error
        error isa DomainError || rethrow()
        return BigFloat(NaN)
    end
end

"The coefficients of V about `centre`, or `nothing` if one polynomial does not resolve it."
function expand(f::Sampled, centre, radius; margin = MARGIN)
    radius *= margin
    values = BigFloat[value_or_nan(f.V, centre + radius * node) for node in f.nodes]
    all(value -> abs(value) < LARGEST, values) || return nothing
    series, terms = f.to_series * values, size(f.to_powers, 1)
    size_of_V = 3 + maximum(abs, values) + abs(series[2]) * centre / radius
    # V'' must be as good as V, and each derivative multiplies the error by about terms/radius.
    allowed = max(f.accuracy * (radius / terms)^2, f.noise) * size_of_V
    maximum(abs, series[terms+1:end]) < allowed || return nothing
    return (f.to_powers * series[1:terms]) ./ radius .^ (0:terms-1)
end

expand(polynomial::Vector{BigFloat}, centre, radius) = shifted(polynomial, centre)

"The first result of `attempt(width)` as the width is halved, with that width."
function widest(attempt, width)
    while width >= NARROWEST
        result = attempt(width)
        result === nothing || return result, width
        width /= 2
    end
    return nothing, width
end

function uv_piece(f, phi_max, tolerance)
    c, radius = widest(min(big(WIDEST) / 2, phi_max)) do radius
        both_sides = expand(f, big(0.0), radius)
        both_sides === nothing || return both_sides
        # V may exist, or be smooth, only for φ > 0.
        radius < 0.01 || isnan(value_or_nan(f.V, -radius)) || return nothing
        one_side = expand(f, radius, radius; margin = 1)
        return one_side === nothing ? nothing : shifted(one_side, -radius)
    end
    c === nothing && throw(ArgumentError("V is not smooth at phi = 0 to this precision"))
    abs(c[1] + 3) + abs(c[2]) * radius < tolerance ||
        throw(ArgumentError("V(0) = -3 and V'(0) = 0 must hold to the precision asked for"))
    c[1:2] .= (-3, 0)
    return Piece(radius, 0, c)
end

"Add pieces up to `stop`, or as far as V is finite and smooth, or until `enough(start, piece)`."
function cover!(enough, pieces, f, stop)
    width = big(WIDEST)
    while (start = pieces[end].stop) < stop && length(pieces) < MOST_PIECES
        finish(width) = stop - start < 1.25width ? stop : start + width
        c, width = widest(w -> expand(f, (start + finish(w)) / 2, (finish(w) - start) / 2), width)
        c === nothing && break
        push!(pieces, Piece(finish(width), (start + finish(width)) / 2, c))
        enough(start, pieces[end]) && break
        width = min(2width, f isa Sampled ? WIDEST : max(WIDEST, start / 4))
    end
    return pieces
end

"The first point of a piece where V′ turns positive, or `nothing`."
function first_minimum(start, piece::Piece)
    slope = derivative(piece.coefficients)
    curvature = derivative(slope)
    points = [start + (piece.stop - start) * i / 8 - piece.centre for i in 0:8]
    for (left, right) in zip(points, points[2:end])
        if evalpoly(left, curvature) > 0 > evalpoly(right, curvature)  # V′ may peak in between
            peak = bisect(curvature, left, right)
            evalpoly(peak, slope) > 0 && (right = peak)
        end
        if evalpoly(right, slope) > 0
            left = max(left, NARROWEST - piece.centre)
            return piece.centre + (evalpoly(left, slope) > 0 ? left : bisect(slope, left, right))
        end
    end
    return nothing
end

"The piece about the minimum near `guess`, or `nothing` if V″ vanishes there."
function ir_piece(f, guess, tolerance)
    centre = guess
    c, radius = widest(radius -> expand(f, centre, radius), min(WIDEST, centre) / 2)
    (c === nothing || c[3] < 1e-8 * abs(c[1])) && return nothing
    # Newton's method. A narrow fit finds the minimum to far more digits than V is kept to, so that
    # the gap of a horizon that is close to it has all of its own.
    narrow = f isa Sampled && f.noise < f.accuracy ? radius * NARROWEST : radius
    for _ in 1:5
        near = something(expand(f, centre, narrow), c)
        centre -= near[2] / 2near[3]
    end
    c = something(expand(f, centre, radius), c)
    abs(c[2]) * radius < tolerance * abs(c[1]) || return nothing
    c[2] = 0
    return Piece(centre + radius, centre, c)
end

"""
    Piecewise{T}(V; phi_max = 30)

The piecewise form of a [`Family`](@ref) or of any function `V(phi)`, to the rounding of `T`, on
[0, `phi_max`] or as far as V stays finite and smooth. The solver calls this for you; call it once
yourself to solve many branes one at a time.

V is sampled in `BigFloat`. Mind its literals in high precision: `0.1` is a double, and `1//10` is
exact. A function that answers in `Float64` is good for `T = Float64` only.
"""
function Piecewise{T}(@nospecialize(V::Function); phi_max::Real = 30) where {T}
    bits = precision(T)
    pieces, phi_min = setprecision(() -> approximate(V, bits, BigFloat(phi_max)), 3bits + 64)
    rounded(x) = T === BigFloat ? BigFloat(x; precision = bits) : T(x)
    return Piecewise(
        T[0; [rounded(piece.stop) for piece in pieces]],
        T[rounded(piece.centre) for piece in pieces],
        T[rounded(p.coefficients[k]) for k in eachindex(pieces[1].coefficients), p in pieces],
        rounded(phi_min),
        isfinite(phi_min) ? rounded(phi_min - BigFloat(rounded(phi_min))) : 0,
    )
end

function Piecewise{T}(V::Piecewise) where {T}
    V isa Piecewise{T} && return V
    throw(ArgumentError("this V holds $(eltype(V.breaks)) numbers, so it cannot be solved in $T"))
end

function approximate(@nospecialize(V), bits::Int, phi_max::BigFloat)
    f = V isa Family ? coefficients(V) : Sampled(V, bits)
    f isa Sampled && f.noise > 1e3 * f.accuracy &&
        throw(ArgumentError("V answers with fewer digits than the number type has"))
    tolerance = big(2.0)^(17 - bits)
    pieces = [uv_piece(f, phi_max, tolerance)]
    guess = first_minimum(big(0.0), pieces[1])
    if guess === nothing
        cover!((start, piece) -> first_minimum(start, piece) !== nothing, pieces, f, phi_max)
        length(pieces) > 1 && (guess = first_minimum(pieces[end-1].stop, pieces[end]))
    end
    bottom = guess === nothing ? nothing : ir_piece(f, guess, tolerance)
    if bottom !== nothing
        start = 2bottom.centre - bottom.stop
        resize!(pieces, findfirst(piece -> piece.stop >= start, pieces))
        pieces[end] = Piece(start, pieces[end].centre, pieces[end].coefficients)
        push!(pieces, bottom)
    end
    cover!(Returns(false), pieces, f, phi_max)
    return pieces, bottom === nothing ? BigFloat(Inf) : bottom.centre
end
