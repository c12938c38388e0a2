import shutil

import numba
import pytest

from bfexplorer.compiled import cache, compiler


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


def fresh_kernel(monkeypatch, folder):
    monkeypatch.setattr(compiler, "_CACHE_ROOT", folder)
    monkeypatch.setattr(compiler, "_fingerprint", lambda module: "digest")
    namespace = {"__name__": "math"}  # Numba imports a cached function's module
    exec(compile("def double(x): return 2 * x", __file__, "exec"), namespace)
    return compiler.kernel(namespace["double"])


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_cache_is_compiled_again_and_mended(monkeypatch, tmp_path, suffix, kept):
    assert fresh_kernel(monkeypatch, tmp_path)(1) == 2
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    for hits in (0, 1):
        double = fresh_kernel(monkeypatch, tmp_path)
        assert (double(2), double.stats.cache_hits.total()) == (4, hits)


def test_a_cache_that_cannot_be_written_stops_nothing(monkeypatch, tmp_path, caplog):
    cache._warn_unsaved.cache_clear()
    double = fresh_kernel(monkeypatch, tmp_path / "cache")
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").write_text("a file in the way")
    assert double(2) == 4
    double = fresh_kernel(monkeypatch, tmp_path / "cache")
    assert (double(3), double.stats.cache_path) == (6, None)
    assert caplog.text.count("NUMBA_CACHE_DIR") == 1
