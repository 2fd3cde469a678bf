using Aqua
using HoloDirect
using Test

@testset "HoloDirect" begin
    Aqua.test_all(HoloDirect)
    include("physics.jl")
    include("solver.jl")
end
