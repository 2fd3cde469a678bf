"""
The direct problem of HoloHybrid: from a potential V(φ) to its black branes, in any precision.

```julia
brane(Family(1), 1.2)                 # one brane
curve(Family(1); derivatives = true)  # a curve of them, with c_s²
profile(Family(1), 1.2)               # the fields against u
reference(Family(1), 1.2)             # 25 digits, with an error estimate
curve(load_potential("runs/mine"))    # the potential of a run
```
"""
module HoloDirect

using MultiFloats: Float64x2, Float64x3
using OrdinaryDiffEqCore: IController
using OrdinaryDiffEqFeagin: Feagin14
using OrdinaryDiffEqVerner: Vern9
using PrecompileTools: @compile_workload
using Printf: Printf, @sprintf
using SciMLBase: FullSpecialize, ODEProblem, get_proposed_dt, init, set_proposed_dt!, step!
using StaticArrays: SVector

include("physics/Physics.jl")

using .Physics: Family, Flow, Horizon, Piecewise, Series, load_potential
using .Physics: OK, OUT_OF_RANGE, RUNAWAY, STEP_LIMIT, Outcome, message
using .Physics: FIXED_POINT, NEGATIVE_SOURCE, NO_HORIZON, OTHER_FIXED_POINT, OUTSIDE_POTENTIAL

export Family, Piecewise, load_potential
export brane, curve, profile, reference
export Brane, Curve, Float64x2, Outcome, message

include("results.jl")
include("shooting.jl")
include("curves.jl")
include("profiles.jl")
include("reference.jl")
include("bridge.jl")
include("precompile.jl")

end
