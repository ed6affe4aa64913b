"""A cached property that makes no thread wait for another."""

import functools
from typing import Any, Self, TypeVar, overload

Value = TypeVar("Value")


class cached_property(functools.cached_property[Value]):
    """A property that is computed on first use, without a lock, as from Python 3.12 on.

    Python 3.11 has one lock for all the instances of a class. Scoring one visitor's large forest
    would then hold up every other forest. Without a lock, two threads may compute the same value.
    """

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...

    @overload
    def __get__(self, instance: object, owner: type | None = None) -> Value: ...

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        assert self.attrname
        return vars(instance).setdefault(self.attrname, self.func(instance))
