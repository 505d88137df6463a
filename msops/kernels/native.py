"""What the native recorder (`jit/recording.py`) knows of Python. `ops/native.py` fills in its table.

The table has the offset in words of each of `SLOTS`, and then the address of each of `OBJECTS`.
"""

from msops.kernels.program import PAYLOAD

#: By class. No name stands twice.
SLOTS = {
    "Operand": ("_array", "_recording", "_source"),
    "Recording": ("failure", "inputs", "last", "lines", "made", "seen", "stores", "tape"),
    "Step": (
        "attrs", "caller", "can_fail", "guard", "input_count", "is_milestone", "next", "only_result", "plans",
        "results", "rule",
    ),
    "Value": ("type",),
    "Plan": ("allocators", "launch", "outputs", "program", "workspace"),
    "Tape": ("_written", "entries", "tracked"),
}  # fmt: skip

#: The attributes that it looks up by name
NAMES = ("base", "flags", "name", "recording", "writeable")
OBJECTS = (
    "None", "True", "()", *map(repr, NAMES), "float", "int", "tuple", "ndarray", "AtOnce", "Operand", "Recording",
    "Tensor", "Value", "FLOAT_SCALAR", "INT_SCALAR", "root", "this_thread", "Caller.again", "Plan.outputs_from",
    "Recording.will_change", "Tape.note", "may_share_memory", "scalar_operand", "apply", "begin", "compute",
    "wrote_known",
)  # fmt: skip

PLACES = {name: at for at, name in enumerate([*[slot for names in SLOTS.values() for slot in names], *OBJECTS])}

# In words: where a tuple's items start, and where a list keeps the address of its own
TUPLE_ITEMS, LIST_ITEMS = tuple.__basicsize__ // 8, PAYLOAD + 1

#: All are in the stable ABI.
PYTHON_SYMBOLS = (
    "Py_DecRef", "Py_IncRef", "PyBool_FromLong", "PyDict_GetItemWithError", "PyDict_New", "PyDict_SetItem",
    "PyDict_Values", "PyErr_Occurred", "PyList_Append", "PyList_AsTuple", "PyList_New", "PyLong_AsLongLongAndOverflow",
    "PyLong_AsSsize_t", "PyLong_FromSsize_t", "PyLong_FromVoidPtr", "PyObject_GetAttr", "PyObject_Vectorcall",
    "PySequence_InPlaceConcat", "PySequence_List", "PySet_Add", "PySet_Contains", "PyTuple_New", "PyType_GenericAlloc",
    "PyType_IsSubtype",
)  # fmt: skip
