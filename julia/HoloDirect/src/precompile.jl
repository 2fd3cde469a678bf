# Run once what Python and the REPL will run, so that it is compiled when the package is installed.

@compile_workload begin
    for V in (Family(1), Family(1.08))
        repr(MIME"text/plain"(), curve(V; points = 2))
        repr(brane(V, 1.2))
    end
    brane(Family(1), 1.2; derivatives = true)
    profile(Family(1), 1.2)
    repr(reference(Family(1), 1.2; digits = 8))
    V = Piecewise{Float64}(phi -> -3cosh(phi); phi_max = 2)
    pieces = (V.breaks, V.centres, vec(V.coefficients), [V.phi_min], [0.0], [1.0])
    request(last) = Bridge.bytes(reduce(vcat, [length(x); x] for x in (pieces..., last)))
    accepted(name, request) = iszero(Bridge.answer(name, request)[1]) || error("$name is refused")
    accepted("branes", request([1e-10]))
    accepted("profile", request([0.0, 0.5, 1.0]))
    for model in ("family 1 10", "formula 3 negative phi cosh multiply")
        accepted("reference", Vector{UInt8}("8 2\n$model\n1.2"))
    end
end
