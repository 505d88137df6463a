"""The line of the user's code that applies an operator."""

from __future__ import annotations

import os
from sys import _getframe
from types import CodeType

#: A function's code and the offset of an instruction in it, which is cheaper to get than a line number
Line = tuple[CodeType, int]

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_OURS = tuple(os.path.join(_PACKAGE, layer, "") for layer in ("runtime", "ops", "nn", "diagnostics"))


class Caller:
    """The first frame outside msops, seen from the function that is `skip` calls above the one that makes this."""

    __slots__ = ("depth", "line")

    def __init__(self, skip: int) -> None:
        frame, self.depth = _getframe(skip + 1), 1
        while frame.f_back is not None and frame.f_code.co_filename.startswith(_OURS):
            frame, self.depth = frame.f_back, self.depth + 1
        self.line: Line = frame.f_code, frame.f_lasti

    def again(self) -> Line:
        """The user's line on a later call. Walking the stack is slow, so this first looks where it was before."""
        try:
            frame = _getframe(self.depth)
            if (code := frame.f_code) is self.line[0]:
                return code, frame.f_lasti
        except ValueError:  # the stack is shallower now
            pass
        found = Caller(skip=1)
        self.depth, self.line = found.depth, found.line
        return found.line


def describe_line(line: Line) -> str:
    code, offset = line
    number = next((number for start, end, number in code.co_lines() if start <= offset < end), None)
    return f'"{code.co_filename}", line {number or code.co_firstlineno}'
