import jax
import numpy as np

y = np.float64(jax.random.truncated_normal(jax.random.key(0), -5.0, 5.0, (1_000_000,), "bfloat16"))
print("got", len(np.unique(y)), "distinct values from", y.min(), "to", y.max(), "with mean", y.mean())
print("got", (y > 3).sum(), "samples above 3; required about 1350")
assert (y > 3).sum() > 1000
