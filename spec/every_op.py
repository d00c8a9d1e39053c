"""Rules of meaning that every op shares."""

from .rules import Rule

ACCEPTS = Rule("call.accepted", "a valid call returns, without an error, a crash or a hang")
OUTPUT_TYPES = Rule("call.outputs", "a call returns the op's outputs, each whole and of the right shape and dtype")
INPUTS_UNCHANGED = Rule("call.inputs_unchanged", "a call leaves its inputs as they were")
FRESH = Rule("call.fresh", "a call does not depend on the shapes, values or attributes of earlier ones")
DEFAULTS = Rule("attribute.defaults", "an optional attribute that is left out takes TensorFlow's value")
SUBNORMALS = Rule("number.subnormals", "zero has either sign; subnormals, other than float16's, may be flushed")
