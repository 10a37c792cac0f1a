"""What `DualHGCN` and `Recommender` share: scikit-learn's conventions, and saving."""

import inspect
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Self

from threadpoolctl import threadpool_limits

from dualhgcn_np.errors import InputError
from dualhgcn_np.kernels.threads import thread_limit


class Estimator:
    """Stands in for `sklearn.base.BaseEstimator`, whose import takes longer than serving a list.

    A subclass's `__init__` only stores its arguments, and `fit` sets `graph_` last.
    """

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}
        for name, value in list(params.items()):
            if deep and isinstance(value, Estimator):
                params |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        for key in sorted(params, key=lambda key: "__" in key):  # a new inner estimator before its settings
            if key not in self.get_params():
                raise InputError(f"{self!r} has no setting {key!r}; it has {', '.join(self.get_params())}")
            name, _, inner = key.partition("__")
            if inner:
                getattr(self, name).set_params(**{inner: params[key]})
            else:
                setattr(self, name, params[key])
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        params = self.get_params(deep=False).items()
        changed = [
            f"{name}={value!r}" for name, value in params if repr(value) != repr(defaults[name].default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return "graph_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")


_blas_lock, _blas_limit, _blas_users = threading.Lock(), ExitStack(), set[object]()
if hasattr(os, "register_at_fork"):  # or a child could inherit the lock held
    os.register_at_fork(
        before=_blas_lock.acquire, after_in_parent=_blas_lock.release, after_in_child=_blas_lock.release
    )


@contextmanager
def training_threads(n_threads: int | None) -> Iterator[None]:
    """Limits the kernels to `n_threads`, and BLAS to one thread.

    BLAS's idle threads would spin against ours, and its sums depend on how many there are. Its limit
    holds for the whole process, so the first fit to start sets it and the last to end lifts it.
    """
    token = object()
    with _blas_lock:
        if not _blas_users:
            _blas_limit.enter_context(threadpool_limits(1, "blas"))
        _blas_users.add(token)
    try:
        with thread_limit(n_threads):
            yield
    finally:
        with _blas_lock:
            _blas_users.remove(token)
            if not _blas_users:
                _blas_limit.close()
