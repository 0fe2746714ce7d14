# NumPy's PyUFuncGenericFunction, declared `nogil`. Cython's pure-Python mode has no syntax for it.
from numpy cimport npy_intp

ctypedef void (*InnerLoop)(char **, npy_intp *, npy_intp *, void *) noexcept nogil
