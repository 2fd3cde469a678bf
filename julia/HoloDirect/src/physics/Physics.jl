"""
Everything about a brane except the stepping: potentials, the equations of motion, the data at the
horizon and the read-off at the boundary. It needs only Julia's standard library.
"""
module Physics

using TOML: TOML

include("outcomes.jl")
include("polynomials.jl")
include("piecewise.jl")
include("models.jl")
include("approximation.jl")
include("runs.jl")
include("equations.jl")
include("horizon.jl")
include("boundary.jl")

end
