"""Reports the kernels that Inductor generates, which no operator callback sees.

Nothing here changes what is generated or cached: loaded modules have their kernels wrapped
afterwards.
"""

import functools
import json
import re
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple

import _numtrace_native as native

from _numtrace import code_notes, failure, indexing, kernels, source_graph, wrapper_code
from _numtrace.buffers import Buffers
from _numtrace.code_notes import Notes
from _numtrace.kernels import Kernel
from _numtrace.source_graph import SourceGraph
from _numtrace.wrapper_code import Statement, WrapperCode

# A multi-kernel is one call further from the generated line.
_MAX_FRAMES_TO_SITE = 3
_BACKWARD = re.compile(r"# AOT ID: \['\d+_backward'\]")
_DRAWS_NUMBERS = re.compile(r"\b(normalized_rand_cpu|rand\w*_cpu|tl\.rand\w*|randint64)\(")


class _Site(NamedTuple):
    kernel: Kernel
    detail: dict[str, Any]


# The C++ half knows kernels and code objects by their addresses.
_never_freed: list[Kernel | CodeType] = []


def _new_site(kernel: Kernel, **detail: Any) -> _Site:
    _never_freed.append(kernel)
    return _Site(kernel, detail)


def _signatures(module: ModuleType, code: WrapperCode) -> Iterator[tuple[Statement, Kernel | None]]:
    """Each statement, and the kernel that it calls as far as that is known without the graph."""
    for statement in code.statements:
        name = statement.callee
        autotuner: Any = vars(module).get(name)
        if name in code.cpp_sources:
            source = code.cpp_sources[name]
            kernel = Kernel(name, False, kernels.cpp_parameters(source))
        elif hasattr(autotuner, "triton_meta"):
            source = getattr(autotuner.fn, "src", "")
            kernel = kernels.triton_kernel(name, autotuner, code.triton_sources.get(name, ""))
        else:
            yield statement, None
            continue
        for i, parameter in enumerate(kernel.parameters):
            if indexing.is_only_indexed(parameter.name, source):
                kernel.parameters[i] = parameter._replace(reach="part")
        yield statement, kernel._replace(random=bool(_DRAWS_NUMBERS.search(source)))


def _notes_from_graph(module: ModuleType, code: WrapperCode, graph: Any) -> Notes:
    notes, buffers = Notes({}, {}), Buffers(graph, code)
    for statement, kernel in _signatures(module, code):
        if kernel:
            notes.kernels[statement.line] = buffers.describe_kernel(statement, kernel)
        elif place := buffers.place_of_call(statement):
            notes.operators[statement.line] = place
    return notes


def _notes_from_code(module: ModuleType, code: WrapperCode) -> Notes:
    notes = Notes({}, {})
    for statement, kernel in _signatures(module, code):
        if kernel is None:
            continue
        pairs = list(zip(kernel.parameters, statement.arguments, strict=False))
        filled = {code.allocation_of(name) for parameter, name in pairs if parameter.writes}
        for i, (parameter, name) in enumerate(pairs):
            # A kernel may read what it has just written, such as a whole concatenation.
            if parameter.use and code.allocation_of(name) in filled - {None}:
                kernel.parameters[i] = parameter._replace(use="if_written")
        notes.kernels[statement.line] = kernel, {}
    return notes


def _functions(module: ModuleType) -> list[CodeType]:
    members = list(vars(module).values())
    classes = (m for m in members if isinstance(m, type) and m.__module__ == module.__name__)
    members += [member for kind in classes for member in vars(kind).values()]
    codes = (member.__code__ for member in members if isinstance(member, FunctionType))
    return [code for code in codes if code.co_filename == module.__file__]


def _recording_cpp(function: Callable[..., Any], sites: dict[int, _Site]) -> Callable[..., Any]:
    calls = {
        line: functools.partial(
            native.run_kernel, site.kernel, "{}", json.dumps(site.detail).__str__, function
        )
        for line, site in sites.items()
    }
    first = next(iter(calls.values()))

    def call_at_line(*arguments: Any) -> Any:
        return calls.get(sys._getframe(1).f_lineno, first)(*arguments)

    return first if len(calls) == 1 else call_at_line


def _instrument(module: Any, code: WrapperCode, notes: Notes) -> None:
    # One file is loaded once for each graph that it serves, and one kernel may be called from many
    # lines, for different operators.
    sites: dict[str, dict[int, _Site]] = defaultdict(dict)
    for line, (kernel, reads) in notes.kernels.items():
        site = _new_site(kernel, source=module.__file__, line=line, reads=reads)
        module._numtrace_sites[line] = sites[kernel.name][line] = site
    for name in sites.keys() & code.cpp_sources.keys():
        function = module._numtrace_kernels.setdefault(name, getattr(module, name))
        setattr(module, name, _recording_cpp(function, sites[name]))
    for function in module._numtrace_functions:
        for line in {line for _, _, line in function.co_lines()} & notes.operators.keys():
            native.add_generated_line(function, line, notes.operators[line])


class CachedCode(NamedTuple):
    """Generated code that came from a cache without notes."""

    module: Any
    code: WrapperCode
    source: SourceGraph

    def save_notes(self, graph: Any) -> None:
        notes = _notes_from_graph(self.module, self.code, graph)
        code_notes.save(self.module.__file__, notes, self.source)

    def load_notes(self) -> None:
        if notes := code_notes.load(self.module.__file__, self.source):
            _instrument(self.module, self.code, notes)


def _notes(module: Any, code: WrapperCode, is_new: bool) -> Notes:
    source, graph = source_graph.current.get(), sys.modules["torch._inductor.virtualized"].V.graph
    if is_new and getattr(graph, "scheduler", None) is not None:
        notes = _notes_from_graph(module, code, graph)
        code_notes.save(module.__file__, notes, source)
        return notes
    if saved := code_notes.load(module.__file__, source):
        return saved
    if source is not None:
        source.code_without_notes.append(CachedCode(module, code, source))
    return _notes_from_code(module, code)


def _on_load(module: Any, is_new: bool) -> None:
    if not hasattr(module, "call") or getattr(module, "_numtrace_has_source", False):
        return
    # Code that was loaded before this library is followed again if its graph is compiled anew.
    source = source_graph.current.get()
    is_known = hasattr(module, "_numtrace_sites")
    if is_known and source is None:
        return
    module._numtrace_has_source = source is not None
    if not is_known:
        module._numtrace_sites, module._numtrace_kernels = {}, {}
    # Notes may come later, when `call` has been wrapped.
    module._numtrace_functions = _functions(module)
    _never_freed.extend(module._numtrace_functions)
    text = Path(module.__file__).read_text(encoding="utf-8")
    if hasattr(module, "inductor_entry"):
        random = bool(_DRAWS_NUMBERS.search(text))
        if not is_known:
            module.call = functools.partial(native.run_cpp_wrapper, random, module.call)
    else:
        code = wrapper_code.parse(text)
        _instrument(module, code, _notes(module, code, is_new))
    # Modules that were compiled into a function have no frames by which to count their calls.
    if source and source.roots and not _BACKWARD.match(text):
        module.call = functools.partial(native.run_graph, [*source.roots.values()], module.call)


def _follow(module: Any, is_new: bool) -> None:
    try:
        _on_load(module, is_new)
    except Exception as error:
        where = traceback.extract_tb(error.__traceback__)[-1].name
        failure.give_up(f"cannot follow the code that Inductor generated: {error!r} in {where}")


def watch_code_cache(codecache: Any) -> None:
    load = codecache.PyCodeCache.load_by_key_path.__func__

    @functools.wraps(load)
    def load_by_key_path(*arguments: Any, **options: Any) -> Any:
        module = load(*arguments, **options)
        # Only code generation passes that argument by name.
        native.call_hidden(_follow, module, "linemap" in options)
        return module

    codecache.PyCodeCache.load_by_key_path = classmethod(load_by_key_path)
    for module in list(codecache.PyCodeCache.modules):
        _follow(module, is_new=False)


@functools.cache
def _site_without_graph(autotuner: Any) -> _Site:
    return _new_site(kernels.triton_kernel(kernels.triton_name(autotuner), autotuner))


def _calling_site(frame: FrameType | None) -> _Site | None:
    for _ in range(_MAX_FRAMES_TO_SITE):
        if frame is None:
            break
        site: _Site | None = frame.f_globals.get("_numtrace_sites", {}).get(frame.f_lineno)
        if site:
            return site
        frame = frame.f_back
    return None


def _triton_detail(autotuner: Any, site: _Site) -> str:
    detail = site.detail | ({"source": autotuner.filename} if autotuner.filename else {})
    detail.pop("line", None)
    if len(autotuner.launchers) == 1:
        winner = autotuner.launchers[0].config
        detail["config"] = {
            **winner.kwargs,
            "num_warps": winner.num_warps,
            "num_stages": winner.num_stages,
        }
    return json.dumps(detail, default=str)


def _triton_scalars(autotuner: Any, arguments: Sequence[Any]) -> str:
    """Integers are left out: they are sizes, and depend on how the kernel was tiled."""
    named = zip(autotuner.triton_meta["signature"], arguments, strict=False)
    numbers = {n: v if v - v == 0 else str(v) for n, v in named if isinstance(v, float)}
    return json.dumps(numbers) if numbers else "{}"


def _describe_launch(
    autotuner: Any, arguments: Sequence[Any]
) -> tuple[Kernel, str, Callable[[], str]]:
    site = _calling_site(sys._getframe(1).f_back) or _site_without_graph(autotuner)
    detail = functools.partial(_triton_detail, autotuner, site)
    return site.kernel, _triton_scalars(autotuner, arguments), detail


def watch_triton(heuristics: Any) -> None:
    launch = heuristics.CachingAutotuner.run

    @functools.wraps(launch)
    def run(self: Any, *arguments: Any, **options: Any) -> Any:
        start = functools.partial(launch, self, **options)
        if not options.get("benchmark_run") and (
            described := native.call_hidden(_describe_launch, self, arguments)
        ):
            return native.run_kernel(*described, start, *arguments)
        return start(*arguments)

    heuristics.CachingAutotuner.run = run
