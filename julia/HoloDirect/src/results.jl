# What the solver returns, and how it prints.

"""
    Brane

A black brane in units of Λ = 1: `phi_H`, `T`, `S`, `log_T`, `log_S` and its [`Outcome`](@ref).

With `derivatives = true` it also has `dlog_T` and `dlog_S` (with respect to φ_H), `cs2`, and the
Eling-Oz `zeta_over_eta`. From [`reference`](@ref) it has `error`, the estimated relative error of T
and S. What is not known is NaN.
"""
struct Brane{T}
    phi_H::T
    log_T::T
    log_S::T
    outcome::Outcome
    dlog_T::T
    dlog_S::T
    error::T
end

function Base.getproperty(b::Brane{T}, name::Symbol) where {T}
    name === :T && return b.outcome == OK ? exp(b.log_T) : T(NaN)
    name === :S && return b.outcome == OK ? exp(b.log_S) : T(NaN)
    name === :cs2 && return b.dlog_T / b.dlog_S
    name === :zeta_over_eta && return 4 / b.dlog_S^2
    return getfield(b, name)
end

Base.propertynames(::Brane) = (fieldnames(Brane)..., :T, :S, :cs2, :zeta_over_eta)

"""
    Curve

A vector of [`Brane`](@ref)s, whose properties are columns: `c.T`, `c.S`, `c.cs2`, `c.outcome`.
"""
struct Curve{T} <: AbstractVector{Brane{T}}
    branes::Vector{Brane{T}}

    Curve(branes::Vector{Brane{T}}) where {T} = new{T}(branes)
end

Base.size(c::Curve) = size(getfield(c, :branes))
Base.getindex(c::Curve, i::Int) = getfield(c, :branes)[i]
Base.getproperty(c::Curve, name::Symbol) = [getproperty(b, name) for b in c]
Base.propertynames(::Curve) = (fieldnames(Brane)..., :T, :S, :cs2, :zeta_over_eta)
Base.summary(io::IO, c::Curve{T}) where {T} =
    print(io, "Curve of $(length(c)) branes in $T, $(count(==(OK), c.outcome)) of them OK")

"`x` to so many significant digits."
decimal(x::Real, digits::Integer) =
    Printf.format(Printf.Format("%.$(digits)g"), BigFloat(x; precision = 4digits + 64))

"The digits that a brane's error estimate supports, or 12 without one."
shown_digits(b::Brane) = isnan(b.error) ? 12 : floor(Int, max(1, -log10(Float64(b.error))))

function Base.show(io::IO, b::Brane)
    print(io, "Brane(φ_H = ", decimal(b.phi_H, 12))
    b.outcome == OK || return print(io, ", $(b.outcome): $(message(b.outcome)))")
    print(io, ", T = ", decimal(b.T, shown_digits(b)), ", S = ", decimal(b.S, shown_digits(b)))
    isnan(b.cs2) || print(io, ", cs² = ", decimal(b.cs2, 10))
    isnan(b.error) || print(io, ", error ≈ ", decimal(b.error, 1))
    print(io, ")")
end
