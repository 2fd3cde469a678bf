const FORMAT_VERSION = 1

"""
    load_potential(folder)

The potential of a finished `holohybrid` run, exactly as Python solves it.
"""
function load_potential(folder::AbstractString)
    path = joinpath(folder, "potential.toml")
    isfile(path) || throw(ArgumentError("$folder is not a finished run: it has no potential.toml"))
    file = TOML.tryparsefile(path)
    version = file isa Dict ? get(file, "format_version", nothing) : nothing
    version isa Int && version > FORMAT_VERSION &&
        throw(ArgumentError("$path has format $version, which needs a newer HoloDirect"))
    try
        version::Int
        return Piecewise(
            Vector{Float64}(file["breaks"]),
            Vector{Float64}(file["centres"]),
            stack(Vector{Float64}, file["coefficients"]),
            Float64(get(file, "phi_min", Inf)),
        )
    catch error
        error isa Union{ArgumentError,DimensionMismatch,KeyError,MethodError,TypeError} || rethrow()
        throw(ArgumentError("$path is damaged"))
    end
end
