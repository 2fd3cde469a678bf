"""
What Python calls, through juliacall. Each function takes bytes and returns bytes: numbers as
doubles in the machine's own order, and text as words with spaces between them. With one signature,
nothing has to be compiled when Python starts.
"""
module Bridge

using ..HoloDirect: HoloDirect, Family, Horizon, OK, Piecewise, Physics, decimal

"Takes counted arrays of doubles from the front of a request."
function arrays(request::AbstractVector{UInt8})
    numbers, parts, at = reinterpret(Float64, Vector{UInt8}(request)), Vector{Float64}[], 1
    while at <= length(numbers)
        push!(parts, numbers[at+1:at+Int(numbers[at])])
        at += length(parts[end]) + 1
    end
    return parts
end

bytes(numbers::Vector{Float64}) = Vector{UInt8}(reinterpret(UInt8, numbers))

"V and the horizons, each an origin (0 or φ_min) and the distance from it; then the other arrays."
function problem(request)
    breaks, centres, coefficients, phi_min, origins, distances, rest... = arrays(request)
    V = Piecewise(breaks, centres, reshape(coefficients, :, length(centres)), only(phi_min))
    at = [iszero(o) ? Horizon(V, y) : Horizon(V, o + y, -y) for (o, y) in zip(origins, distances)]
    return V, at, rest
end

"The rest is the tolerance. Returns the columns outcome, ln T and ln S."
function branes(request)
    V, at, (tolerance,) = problem(request)
    checked = HoloDirect.checked_tolerance(Float64, only(tolerance))
    c = HoloDirect.shoot_all(V, at, HoloDirect.default_algorithm(Float64), checked, Val(false))
    return bytes([[Float64(Int(b.outcome)) for b in c]; [b.log_T for b in c]; [b.log_S for b in c]])
end

"The rest is u. Returns the columns A, Sigma and phi."
function profile(request)
    V, at, (u,) = problem(request)
    alg, tolerance = HoloDirect.default_algorithm(Float64), HoloDirect.default_tolerance(Float64)
    (; A, Sigma, phi) = HoloDirect.trace(V, only(at), u, alg, tolerance)
    return bytes([A; Sigma; phi])
end

"""
The lines are the digits and phi_max, the model, and the horizons. Returns a line for each horizon:
its outcome, then T and S with a few guard digits, and the error.
"""
function reference(request)
    (digits, phi_max), (kind, words...), phi_H = split.(split(String(collect(request)), '\n'))
    V = kind == "family" ? Family(String(words[1]), String(words[2])) : Physics.Formula(words)
    options = (; digits = parse(Int, digits), phi_max = parse(Float64, phi_max))
    lines = map(HoloDirect.reference(V, phi_H; options...)) do b
        T, S = decimal(b.T, options.digits + 5), decimal(b.S, options.digits + 5)
        "$(Int(b.outcome)) $T $S $(Float64(b.error))"
    end
    return Vector{UInt8}(join(lines, '\n'))
end

threads(_) = Vector{UInt8}(string(Threads.nthreads()))

const CALLS = Dict(string(nameof(f)) => f for f in (branes, profile, reference, threads))

"The reply to a request: a zero byte and the result, or a one and the reason that it is refused."
function answer(name::String, request::AbstractVector{UInt8})
    try
        return [0x00; CALLS[name](Vector{UInt8}(request))::Vector{UInt8}]
    catch error
        error isa ArgumentError || rethrow()
        return [0x01; Vector{UInt8}(String(error.msg))]
    end
end

end
