import numba

from bfexplorer.compiled import compiler


def test_compiling_our_kernels_is_announced_and_other_code_is_not(monkeypatch):
    heard = []
    monkeypatch.setattr(compiler, "compile_watchers", [heard.append])
    assert numba.njit(lambda: 1)() == 1
    assert heard == []

    def inner():
        return 2

    inner.__module__ = "bfexplorer.compiled.compiler"
    helper = numba.njit(inner)

    def outer():
        return helper()

    outer.__module__ = inner.__module__
    assert numba.njit(outer)() == 2
    assert heard == [True, False]
