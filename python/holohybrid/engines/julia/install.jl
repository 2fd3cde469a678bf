# Fill the active project. The arguments are HoloDirect's folder and the version of PythonCall.

using Pkg

folder, version = ARGS
Pkg.develop(; path = folder)
Pkg.add(; name = "PythonCall", uuid = "6099a3de-0909-46bc-b1f4-468b9a2dfc0d", version)
Pkg.precompile()
