"""Composing numpydoc docstrings, so that what classes or functions share is written once."""

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

Documented = TypeVar("Documented", bound=Callable[..., object])
HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
ORDER = ("Parameters", "Attributes", "Returns", "Notes", "Examples")


class BriefSignature(inspect.Signature):
    """A signature that keeps its annotations, but prints without them.

    `help` would otherwise spell out a type such as ArrayLike, which takes ten lines.
    """

    def _bare(self) -> Any:
        parameters = self.parameters.values()
        return inspect.Signature([each.replace(annotation=each.empty) for each in parameters])

    def __str__(self) -> str:
        return str(self._bare())

    def format(self, **options: Any) -> str:
        """The text that `help` shows from Python 3.13."""
        return self._bare().format(**options)


def sections(docstring: str | None) -> dict[str, str]:
    """Split a docstring into its sections, by heading. The text before the first is under ""."""
    parts = ["", *HEADING.split(inspect.cleandoc(docstring or ""))]
    return {name: text.strip() for name, text in zip(parts[::2], parts[1::2], strict=True)}


def entries(section: str) -> dict[str, str]:
    """Split a section into its entries, by name. Each is a `name : type` line and its text."""
    return {entry.split()[0]: entry for entry in re.split(r"\n(?=\S)", section) if entry}


def documented(shared: str = "") -> Callable[[Documented], Documented]:
    """Complete a docstring's parameters from `shared` entries, and a class's from its bases.

    A class also inherits attributes, and the nearest example, with its own name put in.
    """

    def complete(thing: Documented) -> Documented:
        if thing.__doc__ is None:  # python -OO
            return thing
        parameters, example = entries(inspect.cleandoc(shared)), ""
        attributes: dict[str, str] = {}
        for source in reversed(getattr(thing, "__mro__", [thing])):
            found = sections(source.__doc__)
            parameters |= entries(found.get("Parameters", ""))
            attributes |= entries(found.get("Attributes", ""))
            example = found.get("Examples", "").replace(source.__name__, thing.__name__) or example
        signature = inspect.signature(thing)
        names = [name for name in signature.parameters if name in parameters]
        if inspect.isfunction(thing):
            vars(thing)["__signature__"] = BriefSignature.from_callable(thing)
        found |= {
            "Parameters": "\n".join(parameters[name] for name in names),
            "Attributes": "\n".join(attributes.values()),
            "Examples": example,
        }
        headed = [f"{name}\n{'-' * len(name)}\n{found[name]}" for name in ORDER if found.get(name)]
        thing.__doc__ = "\n\n".join([found[""], *headed])
        return thing

    return complete
