module SolverTests

using HoloDirect
using HoloDirect: Physics
using OrdinaryDiffEqRosenbrock: Rodas5P
using OrdinaryDiffEqTsit5: Tsit5
using Test

include("tables.jl")

const V = Piecewise{Float64}(Family(1))

@testset "solver" begin
    @testset "reference tables: phi_M = $phi_M" for phi_M in ("5", "1.08", "1", "0.8", "0.7", "0.6")
        known = table("phiM_$phi_M.csv")
        for derivatives in (false, true)
            c = curve(Family(phi_M); gap = known.gap, derivatives)
            @test relative_error([c.T; c.S], [known.T; known.S]) < 1e-11
            derivatives && @test maximum(abs, c.cs2 - known.cs2) < 1e-8
        end
    end

    others = ("phiM_0.55" => Family(0.55), "gubser_nellore" => gubser_nellore)
    @testset "reference tables: $name" for (name, model) in others
        known = table("$name.csv")
        c, states = curve(model, known.phi_H), .!isnan.(known.T)
        @test (c.outcome .== HoloDirect.OK) == states
        @test relative_error([c.T[states]; c.S[states]], [known.T[states]; known.S[states]]) < 1e-11
    end

    @testset "the error follows the tolerance" begin
        exact = curve(V; tolerance = 1e-14)
        for tolerance in (1e-6, 1e-8, 1e-10)
            @test relative_error(curve(V; tolerance).S, exact.S) < tolerance
        end
        @test_throws ArgumentError brane(V, 1; tolerance = 1e-20)
    end

    @testset "the cold end is conformal, to a gap of 1e-280" begin
        c = curve(V; gap = [1e-40, 1e-280], derivatives = true)
        @test c.log_S - 3c.log_T ≈ fill(log(π^4 * (-3 / V(V.phi_min))^1.5), 2) atol = 1e-10
        @test c[1].cs2 ≈ 1 / 3 atol = 1e-11
    end

    @testset "derivatives along the curve" begin
        b, (left, right) = brane(V, 1.2; derivatives = true), curve(V, [1.2 - 1e-5, 1.2 + 1e-5])
        @test b.dlog_S ≈ (right.log_S - left.log_S) / 2e-5 rtol = 1e-7
        @test b.dlog_T ≈ (right.log_T - left.log_T) / 2e-5 rtol = 1e-6
        γ = 1.2  # deep in an exponential V, c_s² = 1/3 - γ²/8 and ζ/η = γ²/4
        deep = brane(phi -> -3cosh(γ * phi) + phi^2, 28; derivatives = true)
        @test [deep.cs2, deep.zeta_over_eta] ≈ [1 / 3 - γ^2 / 8, γ^2 / 4] rtol = 1e-8
        @test isnan(brane(V, 1.2).cs2)
    end

    @testset "any algorithm: $(nameof(typeof(alg)))" for alg in (Tsit5(), Rodas5P())
        @test brane(V, 1.2; alg, tolerance = 1e-10).S ≈ brane(V, 1.2).S rtol = 1e-8
        @test brane(V; gap = 1e-8, alg, tolerance = 1e-10).S ≈ brane(V; gap = 1e-8).S rtol = 1e-7
        @test profile(V, 1.2; alg, tolerance = 1e-10).A ≈ profile(V, 1.2).A rtol = 1e-8
    end

    @testset "profiles" begin
        b, h = brane(V, 1.2), 1e-6
        p = profile(V, 1.2, [1, 1 - h, 0, h, 0.5, 0.5])
        @test π * p.Sigma[1]^3 ≈ b.S rtol = 1e-12
        @test p.A[2] / (4π * h) ≈ b.T rtol = 1e-5  # T = -A′(1)/4π
        @test (p.A[3], p.Sigma[3], p.phi[3], p.phi[1]) == (1, 1, 0, 1.2)
        @test p.phi[4] / h ≈ 1 rtol = 1e-5
        @test p.phi[5] == p.phi[6] ≈ profile(V, 1.2).phi[51]
        hot = profile(V, 1e-7, 0.1:0.1:0.9)  # AdS-Schwarzschild, where Σ = 1/u + Σ_H - 1
        Sigma_H = cbrt(brane(V, 1e-7).S / π)
        Sigma = @. 1 / hot.u + Sigma_H - 1
        @test relative_error(hot.Sigma, hot.u .* Sigma) < 1e-11
        blackening = @. -expm1(-4 * log1p((1 / hot.u - 1) / Sigma_H))
        @test relative_error(hot.A, hot.Sigma .^ 2 .* blackening) < 1e-11
        fine = profile(Float64x2, gubser_nellore, 8, 0.01:0.01:0.99; tolerance = 1e-18)
        @test relative_error(profile(gubser_nellore, 8, 0.01:0.01:0.99).A, fine.A) < 1e-10
        @test_throws "runs away" profile(Piecewise{Float64}(Family(1); phi_max = 1.9), 1.6)
        @test_throws ArgumentError profile(V, 1.2, [2])
    end

    @testset "high precision" begin
        b, finer = reference(Family(1), 1.2), reference(Family(1), "1.2"; digits = 32)
        @test relative_error([b.T, b.S], [finer.T, finer.S]) < b.error < 1e-25
        @test finer.error < 1e-32
        @test brane(Float64x2, Family(1), big"1.2"; tolerance = 1e-20).S ≈ b.S rtol = 1e-20
        setprecision(128) do
            @test brane(BigFloat, Family(1), big"1.2"; tolerance = 1e-22).S ≈ b.S rtol = 1e-21
        end
        # The closed form and a sampled function, with a gap that needs phi_min to 40 digits.
        sampled(phi) = Family(1)(phi)
        phi_H = string(sqrt((5 + sqrt(big(85))) / 6) - big"1e-15")
        near = [
            reference(Family(1); gap = 1e-15),
            reference(Family(1), phi_H),
            reference(sampled, phi_H; phi_max = 2),
        ]
        @test relative_error([b.S for b in near], near[1].S) < 1e-25
        hot = reference(Family(1), 1e-6)
        @test (hot.S - big(π)^4 * hot.T^3) / hot.T ≈ -HOT_COEFFICIENT rtol = 1e-11
        @test reference(Family(0.55), 1.5).outcome == HoloDirect.OTHER_FIXED_POINT
        @test_throws "exact" reference(V, 1.2)
    end

    @testset "a step allocates nothing" begin
        cost(tolerance) = @allocated curve(V, fill(1.2, 50); tolerance)
        cost(1e-6)
        @test cost(1e-14) < 1.05cost(1e-6)
    end

    @testset "printing" begin
        @test repr(brane(V, 1.2)) == "Brane(φ_H = 1.2, T = 0.399661200102, S = 2.32416546917)"
        @test occursin("OUTSIDE_POTENTIAL: phi_H lies outside", repr(brane(V, -1)))
        shown = repr(MIME"text/plain"(), curve(V, [1, 99]))
        @test startswith(shown, "Curve of 2 branes in Float64, 1 of them OK")
    end
end

end
