"""Makes the notes of a graph that an untraced run cached, by lowering the graph again.

Lowering adds guards, advances counters and may give other code than the cache holds. So a forked
child does it, and nothing but the notes comes back.
"""

import contextlib
import gc
import os
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NoReturn

import _numtrace_native as native
import torch

from _numtrace import wrapper_code
from _numtrace.inductor import CachedCode

_CACHE_SWITCHES = {
    "torch._inductor.config": ("fx_graph_cache", "fx_graph_remote_cache"),
    "torch._functorch.config": ("enable_autograd_cache", "enable_remote_autograd_cache"),
}
# The child may wait for a lock that one of its parent's threads held.
_MAX_SECONDS = 600


def _isolate_child() -> None:
    """No handler or finalizer of the program's runs, and nothing reaches its files and sockets."""
    gc.freeze()
    for number in signal.valid_signals():
        if number == signal.SIGALRM or callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    signal.alarm(_MAX_SECONDS)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in os.listdir("/proc/self/fd"):
        os.dup2(nowhere, int(descriptor))
    # GNU OpenMP's threads are gone, and it would wait for them.
    cpp = sys.modules["torch._inductor.config"].cpp
    if cpp.threads < 1:
        cpp.threads = torch.get_num_threads()
    torch.set_num_threads(1)


def _switch_caches_off() -> None:
    for module, names in _CACHE_SWITCHES.items():
        for name in names:
            # Unlike an assignment, this holds against torch.compile's options.
            sys.modules[module]._config[name].env_value_force = False


def _take_notes_instead_of_loading(cached: list[CachedCode]) -> None:
    """Notes go to the cached code that makes the same calls. The new code is thrown away."""
    stand_in = SimpleNamespace(__file__=cached[0].module.__file__, call=lambda inputs: None)

    def write(text: str) -> tuple[str, str]:
        calls = wrapper_code.parse(text).calls()
        for code in [code for code in cached if code.code.calls() == calls]:
            code.save_notes(sys.modules["torch._inductor.virtualized"].V.graph)
            cached.remove(code)
        if not cached:
            os._exit(0)
        return "", stand_in.__file__

    cache = sys.modules["torch._inductor.codecache"].PyCodeCache
    cache.write = write
    cache.load_by_key_path = lambda *arguments, **options: stand_in


def _lower_both_passes(compile_graph: Callable[[], Any]) -> None:
    """AOTAutograd would put the backward graph off until the first backward pass."""
    settings: Any = sys.modules["torch._functorch.config"]
    if "force_non_lazy_backward_lowering" in settings._config:
        settings.force_non_lazy_backward_lowering = True
        compile_graph()
        return
    # torch 2.7 lacks that switch. Only new objects are listed, since the older ones are frozen.
    _holds_backward = compile_graph()
    new = [(type(thing).__name__, thing) for thing in gc.get_objects()]
    backward = next(thing for kind, thing in new if kind == "AutogradLazyBackwardCompileInfo")
    config = next(thing for kind, thing in new if kind == "AOTConfig" and thing.bw_compiler)
    with torch._C._DisableAutocast(), torch.no_grad():
        config.bw_compiler(backward.bw_module, backward.placeholder_list)


def _run_child(cached: list[CachedCode], compile_graph: Callable[[], Any]) -> NoReturn:
    try:
        _isolate_child()
        _switch_caches_off()
        _take_notes_instead_of_loading(cached)
        _lower_both_passes(compile_graph)
    finally:
        os._exit(1)


def _start_child(cached: list[CachedCode], compile_graph: Callable[[], Any]) -> int | None:
    with contextlib.suppress(OSError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About forking with threads.
        return os.fork() or _run_child(cached, compile_graph)
    return None


def restore_notes(cached: Sequence[CachedCode], compile_graph: Callable[[], Any]) -> None:
    """`compile_graph` has just taken this code from a cache. If this fails, it has no origins."""
    if torch.cuda.is_initialized():
        return  # A forked child cannot use CUDA.
    child = native.call_hidden(_start_child, list(cached), compile_graph)
    if child is None:
        return
    # The program's signal handlers run meanwhile, and one of them may reap the child.
    with contextlib.suppress(ChildProcessError):
        os.waitpid(child, 0)
    for code in cached:
        native.call_hidden(code.load_notes)
