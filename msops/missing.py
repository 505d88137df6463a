"""What happens when a program asks for a MindSpore name or module that msops does not define."""

from __future__ import annotations

import functools
import opcode
import sys
from types import FrameType
from typing import Any, NoReturn

_IMPORT = opcode.opmap["IMPORT_FROM"]
_LOOKUPS = {_IMPORT, opcode.opmap["LOAD_ATTR"], opcode.opmap.get("LOAD_METHOD")}

#: While this is true, a missing name gives a `StandIn`. `pytest --msops` sets it while it imports the test files.
defers = False


def lacks(name: str) -> str:
    return f"msops does not have '{name}'. If MindSpore does, msops does not support it yet; see docs/differences.md."


class StandIn:
    """Raises when it is used, so that one import does not fail the tests of a file that do not need it."""

    def __init__(self, name: str) -> None:
        self.__name__ = name
        self.__spec__ = None
        self.__path__: list[str] = []  # as a module, it has further modules inside

    def __getattr__(self, name: str) -> StandIn:
        if name.startswith("__") or name.startswith("_pytest") or name == "pytestmark":
            raise AttributeError(name)
        return StandIn(f"{self.__name__}.{name}")

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(lacks(self.__name__))

    __mro_entries__ = __call__

    def __repr__(self) -> str:
        return f"<'{self.__name__}', which msops does not support yet>"


def explain(module: str, name: str, depth: int = 1) -> Any:
    """A module's `__getattr__`. `depth` counts the calls up to the frame that asked."""
    frame, path = sys._getframe(depth), f"{module}.{name}".removeprefix("msops.")
    instruction = frame.f_code.co_code[frame.f_lasti]
    if defers and instruction in _LOOKUPS and not name.startswith("__") and not _is_ours(frame):
        return StandIn(path)
    if instruction == _IMPORT and f"{module}.{name}" not in sys.modules:  # which would drop an AttributeError's words
        raise ImportError(lacks(path), name=module)
    raise AttributeError(lacks(path), name=name, obj=sys.modules[module])


def _is_ours(frame: FrameType) -> bool:
    return bool(frame.f_globals.get("__name__", "").partition(".")[0] in ("msops", "importlib"))


def watch(*modules: str) -> None:
    for module in modules:
        vars(sys.modules[module]).setdefault("__getattr__", functools.partial(explain, module))
