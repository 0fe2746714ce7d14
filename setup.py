"""Builds the optional native executor. Everything else is declared in pyproject.toml."""

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

(executor,) = cythonize(
    Extension(
        "backprop_playground.nn._executor",
        ["app/nn/executor.py"],
        include_dirs=[numpy.get_include()],
    ),
    build_dir="build",
    include_path=["app/nn"],
)
# Without a C compiler the installation succeeds, and programs are replayed in Python.
executor.optional = True
setup(ext_modules=[executor])
