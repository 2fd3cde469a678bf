# Compile PythonCall's side of a call from Python now, or it would take seconds at each start.
module HoloDirectPythonCallExt

using HoloDirect: HoloDirect
using PrecompileTools: @compile_workload
using PythonCall: Py, pybuiltins, pybytes

@compile_workload begin
    Py(Main).Base
    reply = Py(HoloDirect).Bridge.answer._jl_call_nogil("threads", pybytes(UInt8[]))
    pybuiltins.bytes(pybuiltins.memoryview(reply))
end

end
