import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter, OpResolverType

function = tf.function(lambda x: tf.nn.conv2d(x, tf.ones((2, 2, 1, 2)), 2**15, "VALID"))
converter = tf.lite.TFLiteConverter.from_concrete_functions([function.get_concrete_function(tf.ones((1, 3, 3, 1)))])
built_in = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
try:
    Interpreter(model_content=converter.convert(), experimental_op_resolver_type=built_in).allocate_tensors()
except RuntimeError as error:
    raise AssertionError("got a refusal; required a 1 x 1 result") from error
