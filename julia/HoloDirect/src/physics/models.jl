# Exact descriptions of V(φ). Each is a function of a BigFloat, like any that a user writes.

const Parameter = Union{Integer,Rational,Float64,BigFloat,String}

"""
    Family(phi_M, phi_Q = 10)

The paper's family in closed form: V = -4W²/3 + W′²/2, with W = -3/2 - φ²/2 - φ⁴/(4 φ_M²) + φ⁶/φ_Q.

A parameter stands for the decimal that it prints as, so `Family(1.08)` means 108/100 in any
precision. Give more than 15 digits as a string or a `Rational`.
"""
struct Family <: Function
    phi_M::Parameter
    phi_Q::Parameter

    function Family(phi_M::Parameter, phi_Q::Parameter = 10)
        exactly(phi_M) > 0 && exactly(phi_Q) > 0 ||
            throw(ArgumentError("phi_M and phi_Q must be positive"))
        return new(phi_M, phi_Q)
    end
end

"The BigFloat for a number as it is written: 0.1 gives 1/10, not the double that is nearest to it."
exactly(text::AbstractString) = parse(BigFloat, text)
exactly(x::Float64) = exactly(string(x))
exactly(x::Real) = BigFloat(x)

function coefficients(model::Family)
    W = BigFloat[-1.5, 0, -0.5, 0, -1/(4*exactly(model.phi_M)^2), 0, 1/exactly(model.phi_Q)]
    dW = derivative(W)
    return [product(dW, dW); 0; 0] / 2 - 4 * product(W, W) / 3
end

(model::Family)(phi::Real) = oftype(float(phi), evalpoly(BigFloat(phi), coefficients(model)))

Base.show(io::IO, model::Family) = print(io, "Family($(model.phi_M), $(model.phi_Q))")
Base.show(io::IO, ::MIME"text/plain", model::Family) = show(io, model)

"""
    Formula(words)

A formula that Python has parsed, in postfix order: `["phi", "2", "power"]` is φ². Each
word is a decimal number or a key of a fixed table, and nothing is evaluated as Julia code.
"""
struct Formula <: Function
    words::Vector{String}

    Formula(words::AbstractVector) = new(words)
end

const UNARY = Dict{String,Function}(
    "negative" => -,
    "positive" => +,
    "ln" => log,
    "arctan" => atan,
    "arcsinh" => asinh,
    (string(f) => f for f in (exp, log, sqrt, abs, expm1, log1p, atan, asinh))...,
    (string(f) => f for f in (sin, cos, tan, sinh, cosh, tanh, sech))...,
)
const BINARY = Dict{String,Function}(
    "add" => +, "subtract" => -, "multiply" => *, "divide" => /, "power" => ^
)
const CONSTANTS = Dict("pi" => π, "e" => ℯ)

function (model::Formula)(phi::Real)
    stack = BigFloat[]
    for word in model.words
        if haskey(BINARY, word)
            right = pop!(stack)
            push!(stack, BINARY[word](pop!(stack), right))
        elseif haskey(UNARY, word)
            push!(stack, UNARY[word](pop!(stack)))
        else
            push!(stack, word == "phi" ? phi : exactly(get(CONSTANTS, word, word)))
        end
    end
    return only(stack)
end
