# Polynomials are vectors of coefficients, the constant first.

derivative(c::AbstractVector) = [k * c[k+1] for k in 1:length(c)-1]

"The coefficients of p(x + by)."
function shifted(c::AbstractVector, by)
    p = [coefficient + zero(by) for coefficient in c]
    for start in 1:length(p)-1, k in length(p)-1:-1:start
        p[k] += by * p[k+1]
    end
    return p
end

"The terms a[i] b[n - i] of the coefficient of xⁿ in a product, for i in `range`."
@inline function convolution(a, b, n, range = max(0, n - length(b) + 1):min(n, length(a) - 1))
    total = zero(eltype(a))
    @inbounds for i in range
        total = muladd(a[i+1], b[n-i+1], total)
    end
    return total
end

product(a, b) = [convolution(a, b, n) for n in 0:length(a)+length(b)-2]

"The zero of p between two points where its signs differ, to 64 halvings."
function bisect(c, left, right)
    positive = evalpoly(left, c) > 0
    for _ in 1:64
        middle = (left + right) / 2
        left, right = (evalpoly(middle, c) > 0) == positive ? (middle, right) : (left, middle)
    end
    return left
end
