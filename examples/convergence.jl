# A convergence study: julia --project examples/convergence.jl
#
# For Δ = 3, hot branes have S = π⁴T³ + c T + ..., with c = -2Γ(3/4)⁴. The first term hides c behind
# a factor of φ_H², so doubles cannot give it to more than about eight digits. Reference solutions,
# extrapolated to φ_H = 0, give it to more than fifteen.

using HoloDirect
using Printf

"Neville's value at x = 0 of the polynomial through the points (x, y)."
function extrapolate(x, y)
    y = copy(y)
    for k in 1:length(x)-1, i in length(x):-1:k+1
        y[i] += (y[i] - y[i-1]) * x[i] / (x[i-k] - x[i])
    end
    return y[end]
end

# 2Γ(3/4)⁴ = π M², where M is the arithmetic-geometric mean of 1 and √2.
M, _ = foldl(((a, b), _) -> ((a + b) / 2, sqrt(a * b)), 1:10; init = (big(1.0), sqrt(big(2.0))))
exact = -big(π) * M^2

branes = reference(Family(1), [1 // 2^k for k in 4:10])
c = @. (branes.S - big(π)^4 * branes.T^3) / branes.T
estimates = [extrapolate(branes.phi_H[1:n] .^ 2, c[1:n]) for n in eachindex(c)]

@printf "%12s %25s %25s %9s\n" "phi_H" "(S - π⁴T³)/T" "extrapolated" "error"
for (phi_H, raw, estimate) in zip(branes.phi_H, c, estimates)
    @printf "%12.10f %25.20f %25.20f %9.1e\n" phi_H raw estimate abs(estimate / exact - 1)
end
@printf "%38s %25.20f\n" "-2Γ(3/4)⁴ =" exact

abs(estimates[end] / exact - 1) < 1e-15 || error("the coefficient is not reproduced to 15 digits")
