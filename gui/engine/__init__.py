"""The process that does the work. Nothing here imports Qt.

Imports, numba's compiler and the garbage collector all hold the interpreter lock for tenths of a
second, so a thread would freeze the window. In a process of its own the library cannot do that,
and running out of memory costs one message instead of the user's edits.

A job is a generator of results that depends only on its arguments. What it keeps between calls is
a cache, so the process can be started anew at any moment. The window imports these modules to name
the jobs and to unpickle their results; they reach the library through its lazy packages.
"""
