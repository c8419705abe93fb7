"""Names for model parts, so that configs and checkpoints hold no code."""

import inspect
from collections.abc import Callable
from typing import Any

from surgphase.errors import InputError


class Registry[Part]:
    """The factories of one kind of part. `remedy` tells users how to get a name that is not listed."""

    def __init__(self, kind: str, remedy: str) -> None:
        self.kind = kind
        self.remedy = remedy
        self.factories: dict[str, Callable[..., Part]] = {}

    def register[Factory: Callable[..., Any]](self, name: str) -> Callable[[Factory], Factory]:
        """Return a decorator that files a factory under `name`."""

        def add(factory: Factory) -> Factory:
            self.factories[name] = factory
            return factory

        return add

    def takes(self, name: str, argument: str) -> bool:
        """Whether a registered factory has this argument."""
        return name in self.factories and argument in inspect.signature(self.factories[name]).parameters

    def create(self, name: str, /, *args: Any, **kwargs: Any) -> Part:
        if name not in self.factories:
            known = ", ".join(sorted(self.factories))
            raise InputError(f'unknown {self.kind} "{name}". Known: {known}. {self.remedy}')
        factory = self.factories[name]
        signature = inspect.signature(factory)
        try:
            signature.bind(*args, **kwargs)
        except TypeError as error:
            takes = ", ".join(list(signature.parameters)[len(args) :]) or "no arguments"
            raise InputError(f'{self.kind} "{name}": {error}. It takes {takes}.') from error
        try:
            return factory(*args, **kwargs)
        except InputError:
            raise
        except (TypeError, ValueError) as error:
            raise InputError(f'{self.kind} "{name}": {error}. Check its arguments.') from error
