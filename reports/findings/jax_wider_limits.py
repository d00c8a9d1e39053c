import jax
import jax.numpy as jnp

x, w = jnp.ones((1, 1, 3, 3)), jnp.ones((1, 1, 2, 2))
cropped = jax.lax.conv_general_dilated(x, w, (1, 1), [(-1, 0), (0, 0)])
overhung = jax.lax.conv_general_dilated(x, jnp.ones((1, 1, 7, 2)), (1, 1), "VALID")
raise AssertionError(f"got shapes {cropped.shape} and {overhung.shape}; TensorFlow refuses both calls")
