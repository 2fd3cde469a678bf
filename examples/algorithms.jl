# The measurement behind HoloDirect's default algorithms: julia --project examples/algorithms.jl

using DifferentialEquations: Rodas5P, Tsit5, Vern7, Vern8, Vern9
using HoloDirect
using OrdinaryDiffEqFeagin: Feagin12, Feagin14
using Printf

phi_H = [k // 20 for k in 1:30]
exact = reference(Family(1), phi_H; digits = 27)

@printf "%-10s %-9s %9s %12s %11s\n" "type" "algorithm" "tolerance" "µs a brane" "worst error"
for (T, tolerance, algorithms) in (
    (Float64, 1e-10, (Tsit5(), Vern7(), Vern8(), Vern9(), Rodas5P())),
    (Float64x2, 1e-25, (Vern9(), Feagin12(), Feagin14())),
)
    V = Piecewise{T}(Family(1))
    for alg in algorithms
        worst = maximum(abs, big.(curve(V, phi_H; alg, tolerance).log_S) - exact.log_S)
        seconds = minimum(@elapsed(curve(V, phi_H; alg, tolerance)) for _ in 1:5) / length(phi_H)
        type, name = T == Float64 ? "Float64" : "Float64x2", nameof(typeof(alg))
        @printf "%-10s %-9s %9.0e %12.0f %11.0e\n" type name tolerance 1e6seconds worst
    end
end
