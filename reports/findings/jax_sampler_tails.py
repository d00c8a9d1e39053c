import jax

y = jax.random.truncated_normal(jax.random.key(0), 6.0, 9.0, (1000,))
print("got samples from", y.min(), "to", y.max(), "with mean", y.mean(), "required a mean of 6.158")
assert abs(y.mean() - 6.158) < 0.05
