# The project's tables in quadruple precision, and the models that they belong to.

function table(name)
    header, rows... = readlines(joinpath(@__DIR__, "..", "..", "..", "tests", "reference", name))
    values = stack(row -> parse.(Float64, split(row, ',')), rows)
    return NamedTuple(Symbol(key) => values[i, :] for (i, key) in enumerate(split(header, ',')))
end

gubser_nellore(phi) = -3cosh(1212phi / 1000) + 206phi^2 / 100

relative_error(x, y) = maximum(abs, x ./ y .- 1)

"2Γ(3/4)⁴, which is π times the square of the arithmetic-geometric mean of 1 and √2."
const HOT_COEFFICIENT = let (a, b) = (big(1.0), sqrt(big(2.0)))
    for _ in 1:10
        a, b = (a + b) / 2, sqrt(a * b)
    end
    π * a^2
end
