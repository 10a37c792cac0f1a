"""Counter-based random numbers: a draw depends on (key, counter) alone, not on which thread makes it."""

import numpy as np

from dualhgcn_np.kernels.compiling import inline


@inline
def random_bits(key: int, counter: int) -> np.uint64:
    """Output number `counter` of SplitMix64 (Steele et al., 2014), seeded with a random 64-bit `key`."""
    bits = np.uint64(key) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def random_unit(key: int, counter: int) -> float:
    """Uniform in [0, 1)."""
    return float(np.int64(random_bits(key, counter) >> np.uint64(11))) * 2.0**-53


def draw_key(*entropy: int) -> int:
    """A key for the kernels from non-negative integers, such as a seed and an epoch."""
    return int(np.random.SeedSequence(entropy).generate_state(1, np.uint64)[0] >> np.uint64(1))
