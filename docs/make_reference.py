"""Writes docs/reference/ from the docstrings: `python docs/make_reference.py`. A test checks that it is current."""

from __future__ import annotations

import inspect
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msops
import msops.numpy

FOLDER = Path(__file__).with_name("reference")
_EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)
_ARGUMENTS = re.compile(r"^Args:\n((?:    .*\n?)+)", re.MULTILINE)


def _signature(thing: Any, is_method: bool = False) -> str:
    signature = inspect.signature(thing)
    parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values()][is_method:]
    text = str(signature.replace(parameters=parameters, return_annotation=signature.empty))
    return re.sub(r"<(?:\w+ )?([\w.]+) object at \w+>", "...", text).replace("(/, ", "(")


def _text(thing: Any) -> str:
    text = _EXAMPLE.sub(r"```pycon\n\g<0>\n```", inspect.cleandoc(thing.__doc__ or ""))
    return _ARGUMENTS.sub(lambda found: re.sub(r"^    (\w+):", r"- `\1`:", found[1], flags=re.MULTILINE), text)


def _spellings(holder: Any, names: list[str] | None = None) -> dict[Any, list[str]]:
    """The public functions and classes of a module, each with its own name first and then its others."""
    found = defaultdict(list)
    for name in sorted(names or dir(holder)):
        thing = inspect.getattr_static(holder, name, None) if inspect.isclass(holder) else getattr(holder, name)
        thing = getattr(thing, "__func__", thing)
        is_ours = getattr(getattr(thing, "fget", thing), "__module__", "").startswith("msops")
        if name[0] != "_" and is_ours and (inspect.isroutine(thing) or isinstance(thing, type | property)):
            found[thing].insert(0 if name == getattr(thing, "__name__", "") else len(found[thing]), name)
    return found


def _members(cls: type) -> Iterator[str]:
    """One line for each method and property. Those of a public base class stand with that class."""
    functions = _spellings(msops.ops)
    inherited = {base for base in cls.__mro__[1:] if base in (msops.Tensor, msops.nn.Cell)}
    for member, (name, *others) in _spellings(cls).items():
        if not any(hasattr(base, name) for base in inherited):
            is_static = isinstance(inspect.getattr_static(cls, name), staticmethod)
            call = "" if isinstance(member, property) else _signature(member, not is_static)
            about = f"See `ops.{functions[member][0]}`." if member in functions else member.__doc__ or ""
            summary = " ".join(about.partition("\n\n")[0].split())
            yield f"- `{name}{call}`{''.join(f', `{other}`' for other in others)}{summary and ': '}{summary}"


def _entry(prefix: str, thing: Any, names: list[str]) -> str:
    call = _signature(thing.__init__, True) if inspect.isclass(thing) else _signature(thing)
    if inspect.isclass(thing) and issubclass(thing, msops.ops.Primitive):
        is_bare = thing.__init__ is msops.ops.Primitive.__init__ and thing is not msops.ops.Primitive
        call = ("()" if is_bare else call) + _signature(thing.__call__, True)
    parts = [f"### {names[0]}", f"`{prefix}{names[0]}{call}`" + "".join(f", `{prefix}{n}`" for n in names[1:])]
    parts.append(_text(thing))
    if thing in (msops.Tensor, msops.Parameter, msops.nn.Cell, msops.nn.Optimizer):
        parts.append("\n".join(_members(thing)))
    return "\n\n".join(filter(None, parts))


def _page(title: str, prefix: str, things: dict[Any, list[str]]) -> str:
    """A section for each source file, which says what they have in common."""
    files = defaultdict(list)
    for thing, names in things.items():
        files[thing.__module__].append(_entry(prefix, thing, names))
    parts = [f"# {title}", "Made from the docstrings by `docs/make_reference.py`. The tests run the examples."]
    for module, entries in sorted(files.items()):
        heading = module.removeprefix("msops.").removeprefix("ops.").removeprefix("nn.").replace("_ops", "")
        parts += [f"## {heading.replace('.', ': ').replace('_', ' ')}", _text(sys.modules[module]), *entries]
    return "\n\n".join(parts) + "\n"


def pages() -> dict[str, str]:
    top = [*msops.__all__, "load_checkpoint", "load_param_into_net", "save_checkpoint"]
    return {
        "msops.md": _page("msops", "msops.", _spellings(msops, top)),
        "ops.md": _page("msops.ops", "ops.", _spellings(msops.ops)),
        "nn.md": _page("msops.nn", "nn.", _spellings(msops.nn)),
        "initializer.md": _page("msops.common.initializer", "", _spellings(msops.common.initializer)),
        "numpy.md": _page("msops.numpy", "numpy.", _spellings(msops.numpy, msops.numpy.__all__)),
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in pages().items():
        (FOLDER / name).write_text(text, "utf-8")
