import pytest

from segmenter.jit import kernel
from segmenter.progress import Watcher, watching

CALLEE = "from segmenter.jit import kernel\n@kernel(inner=True)\ndef part(x): return x + {}\n"
CALLER = "from segmenter.jit import kernel\n@kernel\ndef whole(x): return part(x) * FACTOR\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Load a kernel afresh, as a new process would. Returns its result, and if it was compiled."""
    monkeypatch.setenv("SEGMENTER_CACHE", str(tmp_path / "cache"))

    def run(addend=1, factor=2):
        names = {"FACTOR": factor, "__name__": __name__}
        for name, source in (f"callee{addend}", CALLEE.format(addend)), ("caller", CALLER):
            path = tmp_path / f"{name}.py"
            path.write_text(source)
            exec(compile(source, path, "exec"), names)
        compiled = []
        with watching(Watcher(compiling=lambda: compiled.append(True))):
            return names["whole"](10), bool(compiled)

    return run


def test_a_kernel_compiles_once_and_again_when_a_callee_or_constant_changes(run):
    assert [run(), run()] == [(22, True), (22, False)]
    assert [run(addend=5), run(factor=3)] == [(30, True), (33, True)]


@pytest.mark.parametrize("kept", [0, 200])
def test_a_damaged_cache_is_mended(run, tmp_path, kept):
    run()
    (stored,) = (tmp_path / "cache" / "kernels").iterdir()
    stored.write_bytes(stored.read_bytes()[:kept])
    assert [run(), run()] == [(22, True), (22, False)]


def test_kernels_run_without_a_writable_cache(run, tmp_path):
    (tmp_path / "cache").write_text("a file, where the folder would be")
    assert [run(), run()] == [(22, True), (22, True)]


def test_python_cannot_call_an_inner_kernel():
    with pytest.raises(TypeError, match="inner kernel"):
        kernel(inner=True)(lambda: 1)()
