"""
    Outcome

How the integration from a horizon ended, with the names and numbers that Python uses. Only `OK`
gives a state; [`message`](@ref) explains the others.
"""
@enum Outcome begin
    OK
    OUTSIDE_POTENTIAL
    NO_HORIZON
    FIXED_POINT
    NEGATIVE_SOURCE
    OTHER_FIXED_POINT
    RUNAWAY
    STEP_LIMIT
    OUT_OF_RANGE
end

const MESSAGES = Dict(
    OK => "the flow reaches phi = 0 with a positive source",
    OUTSIDE_POTENTIAL => "phi_H lies outside the range where V is known",
    NO_HORIZON => "V(phi_H) >= 0, so there is no regular horizon",
    FIXED_POINT => "V'(phi_H) = 0, so phi is constant and there is no source",
    NEGATIVE_SOURCE => "the flow overshoots phi = 0",
    OTHER_FIXED_POINT => "the flow ends at another maximum of V, not at phi = 0",
    RUNAWAY => "the field runs away from phi = 0",
    STEP_LIMIT => "the flow is too slow or too rough to integrate",
    OUT_OF_RANGE => "T or S is beyond the range of double precision",
)

"""
    message(outcome)

What an [`Outcome`](@ref) means, in one line.
"""
message(outcome::Outcome) = MESSAGES[outcome]
