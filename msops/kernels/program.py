"""The layout of a program: the int64 words that the compiler writes and the native driver reads.

A program is a list of loops. A loop cuts an index space into tiles and runs its stages on each tile in turn. A stage
is one kernel, which sees the tile as planes of rows and columns. Every record starts with its own length in words.

    program:  length, releases_gil, large_workspace, loop...
    loop:     length, rank, tiles, threads, sizes[rank], blocks[rank], block_counts[rank], stage...
    stage:    length, kernel, operands, once, fault_site, fault_bytes, roles[rank], operand..., constants...
    operand:  slot, offset, per_thread, strides[rank], tile_strides[rank]

An operand's address, in bytes, is the sum of `slots[slot] + offset`, the tile's number along each axis times
`tile_strides`, the place inside the tile times `strides`, and the thread's number times `per_thread`. So scratch memory
is an operand without tile strides. The slots are the arguments of the launch, except that slot 0 is the workspace: the
last argument if it is large, or else on the stack.

A stage that is marked `once` runs only with the first tile that a thread takes, and as if that tile were whole.

The constants are the row step and the column step of each operand, in elements, and then the kernel's integers.

A kernel returns 0, or the address of an element that it refuses. The driver then stops, and reports `fault_site` and
the `fault_bytes` at that address.
"""

LENGTH = 0
RELEASES_GIL, LARGE_WORKSPACE, FIRST_LOOP = 1, 2, 3
RANK, TILES, THREADS, SIZES = 1, 2, 3, 4
KERNEL, OPERANDS, ONCE, FAULT_SITE, FAULT_BYTES, ROLES = 1, 2, 3, 4, 5, 6
SLOT, OFFSET, PER_THREAD, STRIDES = 0, 1, 2, 3

TABLES = -2  # the slot that holds the address of the words after the program
NO_SLOT = -1  # holds 0, so that the address of an operand tells a kernel where its tile is

# The role of an axis in a stage
COLUMNS, ROWS, PLANES, UNUSED = 0, 1, 2, 3

MAX_RANK = 72  # NumPy's 64, and the axes that a loop adds
MAX_OPERANDS = 160
SMALL_WORKSPACE_BYTES = 24 << 10  # on the launcher's stack

# The state that the launcher and the worker threads share. Words that different threads write have their own cache
# line. Each thread's record follows from FIRST_THREAD on, the caller's first.
FLOAT_TYPE, ARRAY_TYPE, NAP_LOCK, BUSY = 0, 1, 2, 8
WALL_CLOCK, THREAD_CLOCK = 3, 4
#: The addresses of these C functions, or 0 where the system lacks one
C_FUNCTIONS = "clock_gettime", "sched_yield", "sched_getcpu", "sched_getaffinity", "sched_setaffinity"
READ_CLOCK, YIELD, GET_CPU, GET_AFFINITY, SET_AFFINITY = range(24, 29)
EPOCH, JOB_LOOP, JOB_SLOTS, JOB_FAULT, JOB_CPU = 16, 17, 18, 19, 20
ACTIVE = 32
FIRST_THREAD, THREAD_WORDS = 48, 16
NEXT_SHARE, ASLEEP, WAKE_LOCK, THREAD_NUMBER = 0, 8, 9, 10
MAX_THREADS = 1024

# Where CPython and NumPy keep an object's type, and a float's value or an array's data pointer, in words
PAYLOAD = object.__basicsize__ // 8
OBJECT_TYPE = PAYLOAD - 1

# With bounds checks: the symbols of the check and of its table. That holds the first access that failed, and the start
# and the size of each range of memory that the launch may touch, in rising order.
BOUNDS_CHECK, BOUNDS_TABLE = "msops_bounds_check", "msops_bounds_table"
BAD_BYTES, BAD_ADDRESS, RANGES, FIRST_RANGE = 0, 1, 2, 3
