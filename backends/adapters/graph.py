"""Turns a call into a TensorFlow graph of one op, which is what a converter takes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from opconform.spec import OPS

from ..arrays import Array
from .base import typed_attributes
from .tensorflow import as_tensorflow_array, call_raw_op, import_tensorflow

CONSTANT_INPUTS = ("filter", "shape")
"""A trained model holds these as constants, and converters count on it."""


class OneOpGraph(NamedTuple):
    function: Any
    """A frozen ConcreteFunction. It takes the feeds in order, and returns a list of the op's outputs."""
    graph_def: Any
    """The same graph as a GraphDef: placeholders, constants, the op, and an Identity for each output."""
    feeds: dict[str, Array]
    """The array for each placeholder, by its name, which is that of the op's input."""


def one_op_graph(op: str, inputs: Sequence[Array], attrs: Mapping[str, Any]) -> OneOpGraph:
    """The graph for a call of a backend's function `op`, with static shapes.

    Raises NotImplementedError if TensorFlow will not build it: such a call never reaches a converter, so the
    converter must not be credited with refusing it.
    """
    typed_attributes(op, attrs)  # TensorFlow would write 1 for a radius of 1.7, and the converter be blamed
    tf = import_tensorflow()
    arrays = {name: as_tensorflow_array(tf, op, array) for name, array in zip(OPS[op].INPUTS, inputs)}
    feeds = {name: array for name, array in zip(OPS[op].INPUTS, inputs) if name not in CONSTANT_INPUTS}

    def body(*placeholders: Any) -> list[Any]:
        fed = dict(zip(feeds, placeholders))
        tensors = [fed[name] if name in fed else tf.constant(array, name=name) for name, array in arrays.items()]
        return call_raw_op(tf, op, tensors, dict(attrs))

    try:
        signature = [tf.TensorSpec(arrays[name].shape, arrays[name].dtype, name) for name in feeds]
        function = tf.function(body, autograph=False).get_concrete_function(*signature)
    except (TypeError, ValueError, OverflowError, tf.errors.OpError) as error:
        raise NotImplementedError(f"TensorFlow builds no graph for this call: {error}") from None
    return OneOpGraph(function, function.graph.as_graph_def(), feeds)
