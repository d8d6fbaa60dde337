"""Compiling and caching the kernels."""

import textwrap

from tests.support import python


def test_kernels_run_uncached_where_no_folder_is_writable():
    """Numba finds no cache folder for code without a file either, and fails in the same way."""
    done = python("""
        from dwgref.runtime.compiled import announcing, kernel
        with announcing():
            assert kernel(lambda x: x + 1)(1) == 2
    """)
    assert done.stderr.count("compiling") == 1


def test_a_cache_from_another_version_is_never_opened(tmp_path):
    """Its index names types that may be gone, and Numba unpickles it before it checks the source's date."""
    code = """
        import collections, dwgref.runtime.compiled
        {name} = collections.namedtuple("{name}", "x")
        @dwgref.runtime.compiled.kernel
        def first(pair):
            return pair.x
        def run():
            return first({name}(7))
    """
    for name in ("Old", "Renamed"):
        (tmp_path / "probe.py").write_text(textwrap.dedent(code).format(name=name))
        python(f"""
            import dwgref
            dwgref.__path__.append({str(tmp_path)!r})
            import dwgref.probe
            assert dwgref.probe.run() == 7
        """)
