"""What operators do that their schemas do not say. Names are from `aten` and `fsdp`."""

import re


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


ALLOCATES = _any_of("(new_)?empty(_like|_strided|_permuted|_quantized)?", "_empty_.*")

# Beside those whose schemas say that they return a view.
COMPUTES_NOTHING = _any_of(
    "_unsafe_view",
    "unsafe_(split|chunk).*",
    "set_(data)?",
    "_?resize_(as_|output_)?",
    "record_stream",
    "_efficientzerotensor",
)

# With their namespace. They return the memory of other ranks, which may be changing it.
VIEWS_OF_PEERS = frozenset({"symm_mem::get_remote_tensors"})

# They return no tensor, but their result steers the program.
INSPECTS_VALUES = _any_of("_local_scalar_dense", "equal", "allclose")

# lift_fresh is the only operator behind torch.tensor() and torch.from_numpy().
IMPORTS = _any_of("lift_fresh", "from_file")

# The only operator behind Tensor.numpy() and Tensor.tolist().
EXPORTS = _any_of("resolve_neg")

# These may look at only a few elements of their first argument.
LOOKS_UP = _any_of(
    "(_unsafe_(masked_)?)?index|index_select|gather|take|searchsorted|sparse_mask|trace",
    "embedding|_embedding_bag(_forward_only)?|grid_sampler_[23]d",
    "(narrow|select|slice|diagonal|as_strided)_copy",
)

# In place, these change only the elements of their first argument that their indices name.
SCATTERS = _any_of(
    "_?(unsafe_)?index_put(_impl)?_?",
    "(index_(add|copy|fill|reduce)|scatter(_add|_reduce)?|put|embedding_renorm)_?",
)

# Their operators touch all of each tensor, unless they are listed here, and declare their writes.
OWN_NAMESPACES = frozenset(
    {"aten", "fsdp", "inductor", "mkl", "mkldnn", "onednn", "prims", "quantized"}
)

# These write `self` without reading it.
OVERWRITES_SELF = _any_of(
    "(_foreach_)?(copy|zero)_",
    "(fill|uniform|normal|random|bernoulli|exponential|cauchy|geometric|log_normal)_",
)

# These take only the shape and type of `self`.
IGNORES_SELF = _any_of(
    ".*_like",
    "new_(zeros|ones|full)",
    "_new_zeros_with_same_feature_meta",
    "copy|fill|zero|uniform|normal_functional",
)

# These move elements without computing with them, so they are commonly given uninitialised ones.
MOVES_ELEMENTS = _any_of(
    "(_foreach_)?copy_?",
    "_to_copy|clone|cat|_pin_memory",
    "_?(unsafe_)?index_put(_impl)?_?",
    "(index_copy|index_fill|masked_fill|masked_scatter|scatter|put|tril|triu)_?",
    "(slice|select|diagonal|as_strided)_scatter",
)

UPDATES_RUNNING_STATISTICS = _any_of(
    "(native|cudnn|miopen)_batch_norm",
    "batch_norm_(update_stats|gather_stats.*)",
)

DRAWS_NOISE_IN_TRAINING = _any_of("rrelu_with_noise.*")

PICKS_LARGEST = _any_of("argmax", "max", "topk")

# A random operator draws nothing if one of these arguments is zero or false.
RANDOM_GATES = frozenset({"dropout_p", "dropout", "train", "training"})
NEVER_RANDOM = _any_of(".*backward.*", "_nested_tensor_softmax_with_shape", ".*no_dropout.*")

_WORKSPACE = "a workspace with uninitialised bytes"
_RANDOM_STATE = "random state, which is uninitialised without dropout"
_PADDED = "padded with uninitialised elements"
_UNUSED = "uninitialised in some modes"

# Results that hold uninitialised bytes, by their place or by their name.
UNINITIALISED_RESULTS: list[tuple[re.Pattern[str], dict[int | str, str]]] = [
    (_any_of("mkldnn_rnn_layer"), {3: _WORKSPACE}),
    (_any_of("_cudnn_rnn", "miopen_rnn"), {3: _WORKSPACE, 4: _WORKSPACE}),
    (_any_of("_cudnn_init_dropout_state"), {0: _WORKSPACE}),
    (_any_of("cudnn_batch_norm", "_batch_norm_(with_update.*|no_update)"), {3: _WORKSPACE}),
    (_any_of("_ctc_loss"), {1: _PADDED}),
    (_any_of(".*all_gather_copy_in"), {1: _PADDED, "all_gather_output": _PADDED}),
    (_any_of("_embedding_bag(_forward_only)?"), {1: _UNUSED, 2: _UNUSED, 3: _UNUSED}),
    (
        _any_of(".*(efficient|cudnn)_attention(_forward)?"),
        {"log_sumexp": _PADDED, "logsumexp": _PADDED},
    ),
    (
        _any_of(".*attention.*"),
        {
            "philox_seed": _RANDOM_STATE,
            "philox_offset": _RANDOM_STATE,
            "rng_state": _RANDOM_STATE,
            "unused": _UNUSED,
            "debug_attn_mask": _UNUSED,
        },
    ),
]
