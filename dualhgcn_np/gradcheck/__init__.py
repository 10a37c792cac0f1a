"""Check the hand-written gradient of any NumPy function against finite differences."""

from dualhgcn_np.gradcheck.check import assert_gradients, check_gradients, check_vjp, in_place
from dualhgcn_np.gradcheck.report import GradientReport

__all__ = ["GradientReport", "assert_gradients", "check_gradients", "check_vjp", "in_place"]
