# These tests need only Julia's standard library: run `julia physics.jl`.

module PhysicsTests

using Test

include("../src/physics/Physics.jl")
include("tables.jl")

using .Physics: Family, Flow, Formula, Horizon, Piecewise, Series, horizon_at_gap

"One step of the midpoint rule, extrapolated to order 2 `levels`."
function gragg_step(f, u, h, levels)
    rows = map(1:levels) do level
        before, now = u, u .+ h / 2level .* f(u)
        for _ in 2:2level
            before, now = now, before .+ h / level .* f(now)
        end
        now
    end
    for k in 1:levels-1, i in levels:-1:k+1
        rows[i] = rows[i] .+ (rows[i] .- rows[i-1]) .* (i - k)^2 ./ (i^2 - (i - k)^2)
    end
    return rows[end]
end

"The outcome, ln T and ln S, in plain steps of a. `shift` moves the horizon off the real axis."
function plain_brane(V, horizon; h = 0.02, levels = 4, tolerance = 1e-13, shift = 0)
    flow = Flow(V, horizon.below_minimum)
    outcome = Physics.admissible(flow, horizon)
    outcome == Physics.OK || return (; outcome)
    series = Series(flow, horizon.phi + shift, horizon.s - flow.k * shift)
    a = Physics.reach(flow, series, tolerance)
    u = Physics.state(flow, series, a)
    rates((w, ξ, q, _)) = (w * ξ, Physics.rates(flow, w, ξ, q)...)
    while (outcome = Physics.verdict(flow, real.(u[1:3])..., tolerance)) === nothing
        step = min(h, a / 8, 1 / (8 * abs(real(u[2]))))
        u, a = gragg_step(rates, u, step, levels), a + step
    end
    outcome == Physics.OK || return (; outcome)
    log_T, log_S = Physics.read_off(flow, series.V_H, a, u[1], u[2], u[4])
    return (; outcome, log_T, log_S, T = exp(log_T), S = exp(log_S))
end

@testset "physics" begin
    @testset "the family" begin
        W(phi) = -3 / 2 - phi^2 / 2 - phi^4 / (4 * 0.8^2) + phi^6 / 12
        dW(phi) = -phi - phi^3 / 0.8^2 + phi^5 / 2
        V, phi = Piecewise{Float64}(Family(0.8, 12)), 0:0.05:2
        @test relative_error(V.(phi), @. dW(phi)^2 / 2 - 4W(phi)^2 / 3) < 1e-13
        @test relative_error(V.(phi), Family(0.8, 12).(phi)) < 1e-13
        @test (V(0), V(0, 1), V(0, 2), V(V.phi_min, 1)) == (-3, 0, -3, 0)
        @test isnan(V(-0.1)) && isnan(V(31))
        @test Family(1.08)(big(1)) == Family("1.08")(big(1)) == Family(27 // 25)(big(1))
        @test_throws ArgumentError Family(-1)
        known = table("transitions.csv")
        minima = [Piecewise{Float64}(Family(m)).phi_min for m in known.phiM]
        @test relative_error(minima, known.phi_min) < 1e-10
        # A false vacuum appears at 0.580822, and is at first very narrow.
        @test Piecewise{Float64}(Family(0.58082)).phi_min < 1.5
        @test Piecewise{Float64}(Family(0.58083)).phi_min > 2
    end

    @testset "functions and formulas" begin
        V, phi = Piecewise{Float64}(gubser_nellore), 0:0.37:30
        @test relative_error(V.(phi), gubser_nellore.(big.(phi))) < 1e-14
        @test V(0, 2) ≈ 4.12 - 3 * 1.212^2 rtol = 1e-14
        @test V.phi_min == Inf
        rounded = Piecewise{Float64}(phi -> gubser_nellore(Float64(phi)); phi_max = 5)
        @test relative_error(rounded.(0:0.1:5), V.(0:0.1:5)) < 1e-13
        one_sided = Piecewise{Float64}(phi -> -3 - sqrt(phi)^4; phi_max = 1)
        @test one_sided(0, 2) ≈ -2 rtol = 1e-12
        @test 0.99 < Physics.phi_max(Piecewise{Float64}(phi -> -3 / sqrt(1 - phi^2))) < 1
        for kink in (0.75, 0.7499, 0.7501)  # V must end there, wherever the pieces do
            kinked = Piecewise{Float64}(phi -> -3 - phi^2 - max(phi - kink, 0)^2)
            @test Physics.phi_max(kinked) ≈ kink atol = 1e-5
        end

        words = split("3 negative phi 2 power subtract 0.1 phi 4 power multiply add")
        @test Formula(words)(big(2)) ≈ big"-5.4" rtol = 1e-70
        setprecision(128) do
            fine = Piecewise{BigFloat}(Formula(words); phi_max = 3)
            setprecision(256) do
                @test abs(fine.phi_min + fine.phi_min_remainder - sqrt(big(5))) < 1e-60
            end
        end
        @test_throws ArgumentError Formula(["exit()"])(1.0)
        @test_throws "V(0) = -3" Piecewise{Float64}(phi -> -2 - phi^2)
        @test_throws "V''(0)" Piecewise{Float64}(phi -> -3 + phi^2)
        @test_throws "fewer digits" Piecewise{BigFloat}(phi -> -3cosh(Float64(phi)))
        @test_throws ArgumentError Piecewise{BigFloat}(V)
        @test_throws ArgumentError Piecewise([0.0, 1.0], [0.0, 0.5], zeros(3, 1))
    end

    @testset "the series at the horizon solves the equations" begin
        V = Piecewise{Float64}(Family(1))
        flow, horizon = Flow(V, true), Horizon(V, 1.2)
        series = Series(flow, horizon.phi, horizon.s)
        @test series.X[1] ≈ -3V(1.2, 1) / 4V(1.2)
        a = Physics.reach(flow, series, 1e-13)
        @test a > 0.01
        w, ξ, q, _ = Physics.state(flow, series, a)
        slopes = imag.(Physics.state(flow, series, complex(a, 1e-20))) .* 1e20
        @test relative_error(slopes, (w * ξ, Physics.rates(flow, w, ξ, q)...)) < 1e-11
        integrand(a) = exp(a + 2 * evalpoly(a, series.I) / 3)
        @test imag(Physics.distance(series, complex(a, 1e-20))) * 1e20 ≈ integrand(a) rtol = 1e-12
    end

    @testset "an exponential V has a constant X = -3γ/4" begin
        γ, terms = 0.9, 0:12
        tail = @. -3 * exp(5γ) * γ^terms / factorial(terms)
        V = Piecewise([0.0, 4.5, 5.5], [0.0, 5.0], [[-3; 0; -1.5; zeros(10)] tail])
        series = Series(Flow(V, false), 5.0, 1.0)
        @test series.X[1] ≈ -3γ / 4
        @test maximum(abs, series.X[2:8]) < 1e-12
    end

    @testset "reference tables: phi_M = $phi_M" for phi_M in ("5", "1.08", "1", "0.8", "0.6")
        V, known = Piecewise{Float64}(Family(phi_M)), table("phiM_$phi_M.csv")
        for i in [1:9:length(known.T)-8; length(known.T)]
            horizon = horizon_at_gap(V, known.gap[i])
            b = plain_brane(V, horizon; h = 0.01)
            @test relative_error([b.T, b.S], [known.T[i], known.S[i]]) < 1e-11
            moved = plain_brane(V, horizon; shift = 1e-30im)
            @test imag(moved.log_T) / imag(moved.log_S) ≈ known.cs2[i] rtol = 1e-8
        end
    end

    @testset "reference tables: Δ near 4, and a false vacuum" begin
        V, known = Piecewise{Float64}(gubser_nellore), table("gubser_nellore.csv")
        for i in 1:13:length(known.T)
            b = plain_brane(V, Horizon(V, known.phi_H[i]); h = 0.1, levels = 5)
            @test relative_error([b.T, b.S], [known.T[i], known.S[i]]) < 1e-10
        end
        V, known = Piecewise{Float64}(Family(0.55)), table("phiM_0.55.csv")
        for i in 1:6:length(known.T)
            b = plain_brane(V, Horizon(V, known.phi_H[i]); h = 0.01)
            @test (b.outcome == Physics.OK) == !isnan(known.T[i])
            isnan(known.T[i]) || @test relative_error([b.T, b.S], [known.T[i], known.S[i]]) < 1e-10
        end
    end

    @testset "S = π⁴T³ - 2Γ(3/4)⁴ T + ..., in BigFloat" begin
        setprecision(100) do
            V = Piecewise{BigFloat}(Family(1); phi_max = 2)
            b = plain_brane(V, Horizon(V, big"1e-5"); h = 0.1, levels = 10, tolerance = 1e-22)
            @test (b.S - big(π)^4 * b.T^3) / b.T ≈ -HOT_COEFFICIENT rtol = 1e-9
        end
    end

    @testset "outcomes" begin
        V = Piecewise{Float64}(Family(1))
        outcome(V, phi_H) = plain_brane(V, Horizon(V, phi_H)).outcome
        @test outcome.(V, [-1, 31, NaN]) == fill(Physics.OUTSIDE_POTENTIAL, 3)
        @test outcome(V, 0.0) == Physics.FIXED_POINT
        @test plain_brane(V, horizon_at_gap(V, 0)).outcome == Physics.FIXED_POINT
        @test outcome(Piecewise{Float64}(phi -> -3 - phi^2 + phi^4), 2.0) == Physics.NO_HORIZON
        @test outcome(Piecewise{Float64}(Family(0.55)), 1.5) == Physics.OTHER_FIXED_POINT
        @test_throws ArgumentError horizon_at_gap(Piecewise{Float64}(gubser_nellore), 0.1)
        @test allunique(Physics.message.(instances(Physics.Outcome)))
    end

    @testset "a run's potential" begin
        mktempdir() do folder
            @test_throws "not a finished run" Physics.load_potential(folder)
            text = "breaks = [0.0, 1.0]\ncentres = [0.0]\ncoefficients = [[-3.0, 0.0, -1.5]]\n"
            save(text) = write(joinpath(folder, "potential.toml"), text)
            save("format_version = 1\n" * text)
            @test Physics.load_potential(folder)(0.5) == -3.375
            save("format_version = 2\n" * text)
            @test_throws "newer" Physics.load_potential(folder)
            for damaged in (text, "[", "format_version = 1\n" * replace(text, "[0.0]" => "[]"))
                save(damaged)
                @test_throws "damaged" Physics.load_potential(folder)
            end
        end
    end
end

end
