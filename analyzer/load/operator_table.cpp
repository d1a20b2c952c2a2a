#include "analyzer/load/operator_table.h"

#include <fnmatch.h>

#include <sstream>
#include <string>
#include <utility>
#include <vector>

namespace numtrace {
namespace {

// Canonical names or globs. The first match counts.
constexpr std::pair<Family, const char*> kFamilies[] = {
    {Family::entry, "lift_fresh lift_fresh_copy"},
    {Family::host_read, "local_scalar_dense item numpy_or_tolist"},
    {Family::move,
     "clone copy to_copy convert_element_type cat stack index index_select gather take embedding "
     "where masked_fill masked_select masked_scatter index_copy index_fill scatter repeat flip "
     "repeat_interleave roll tril triu constant_pad_nd reflection_pad?d replication_pad?d im2col "
     "pixel_shuffle pixel_unshuffle channel_shuffle *_copy slice_scatter select_scatter fill zero "
     "slice_backward select_backward diagonal_backward diag_embed unsafe_index neg abs "
     "nll_loss_forward nll_loss2d_forward"},
    {Family::scatter,
     "index_add index_put index_put_impl unsafe_index_put scatter_add scatter_reduce col2im "
     "embedding_dense_backward embedding_bag* unfold_backward max_pool*_backward "
     "adaptive_max_pool*_backward *_pad?d_backward"},
    {Family::add, "add sub rsub lerp"},
    {Family::multiply, "mul native_dropout native_dropout_backward nll_loss*_backward"},
    {Family::divide, "div true_divide"},
    {Family::add_product, "addcmul"},
    {Family::add_quotient, "addcdiv"},
    {Family::gentle,
     "relu relu6 leaky_relu prelu_kernel gelu silu mish elu celu softplus sigmoid tanh erf erfc "
     "sin cos atan asinh hardtanh hardswish hardsigmoid log_sigmoid_forward clamp clamp_min "
     "clamp_max maximum minimum logaddexp softshrink nan_to_num"},
    {Family::exponential, "exp exp2 expm1 sinh cosh"},
    {Family::logarithm, "log log2 log10 log1p"},
    {Family::power, "pow sqrt rsqrt reciprocal square"},
    {Family::pole, "tan asin acos acosh atanh erfinv logit lgamma digamma polygamma special_ndtri"},
    {Family::sum, "sum nansum trace"},
    {Family::mean, "mean"},
    {Family::spread, "var std var_mean std_mean norm linalg_vector_norm"},
    {Family::scan, "cumsum"},
    {Family::resample, "avg_pool* adaptive_avg_pool* upsample_* fft_*"},
    {Family::sample, "*grid_sampler*"},
    {Family::matmul,
     "mm bmm addmm baddbmm addbmm mv addmv dot vdot matmul linear addmm_activation mkl_linear "
     "linear_pointwise mkldnn_linear scaled_mm grouped_mm"},
    {Family::convolution_backward, "*convolution*_backward"},
    {Family::convolution, "*convolution* conv?d"},
    {Family::softmax, "softmax safe_softmax masked_softmax"},
    {Family::log_softmax, "log_softmax logsumexp"},
    {Family::softmax_backward, "softmax_backward_data"},
    {Family::log_softmax_backward, "log_softmax_backward_data"},
    {Family::normalise_backward,
     "*layer_norm_backward *group_norm_backward *batch_norm_backward *rms_norm_backward"},
    {Family::normalise, "*layer_norm *group_norm *batch_norm* *rms_norm"},
    {Family::attention_backward, "scaled_dot_product_*_backward *_attention_backward"},
    {Family::attention, "scaled_dot_product_* *_attention_forward"},
    {Family::gate_backward,
     "gelu_backward silu_backward mish_backward tanh_backward sigmoid_backward softplus_backward "
     "log_sigmoid_backward glu_backward"},
    {Family::kink_backward,
     "threshold_backward hardtanh_backward leaky_relu_backward hardswish_backward elu_backward "
     "hardsigmoid_backward prelu_kernel_backward hardshrink_backward softshrink_backward"},
    {Family::distance_loss, "mse_loss* smooth_l1_loss* huber_loss*"},
    {Family::compare, "eq ne gt ge lt le sign sgn signbit heaviside threshold hardshrink"},
    {Family::staircase,
     "round floor ceil trunc frac floor_divide remainder fmod fake_quantize* quantize_per_* "
     "bucketize searchsorted histc"},
    {Family::pool_choose, "max_pool* adaptive_max_pool*"},
    {Family::choose,
     "argmax argmin max min amax amin aminmax topk sort argsort kthvalue median cummax cummin "
     "multinomial"},
    {Family::unknown, "linalg_cross"},
    {Family::decomposition, "linalg_* cholesky* triangular_solve geqrf lu_*"},
    {Family::sgd, "fused_sgd"},
    {Family::adam, "fused_adam fused_adamw fused_adagrad"},
};

std::vector<std::pair<std::string, Family>> family_patterns() {
  std::vector<std::pair<std::string, Family>> patterns;
  for (const auto& [family, names] : kFamilies) {
    std::istringstream words(names);
    for (std::string word; words >> word;) patterns.emplace_back(word, family);
  }
  return patterns;
}

}  // namespace

std::string_view canonical_name(std::string_view op_name) {
  if (const size_t colons = op_name.rfind("::"); colons != std::string_view::npos) {
    op_name.remove_prefix(colons + 2);
  }
  while (op_name.starts_with('_')) op_name.remove_prefix(1);
  while (op_name.ends_with('_')) op_name.remove_suffix(1);
  constexpr std::string_view kForeach = "foreach_";
  if (op_name.starts_with(kForeach)) op_name.remove_prefix(kForeach.size());
  return op_name;
}

Family family_of(std::string_view canonical) {
  static const auto patterns = family_patterns();
  const std::string name(canonical);
  for (const auto& [pattern, family] : patterns) {
    if (fnmatch(pattern.c_str(), name.c_str(), 0) == 0) return family;
  }
  return Family::unknown;
}

bool works_per_tensor(std::string_view op_name) {
  const Family family = family_of(canonical_name(op_name));
  return op_name.find("_foreach_") != std::string_view::npos || family == Family::sgd ||
         family == Family::adam;
}

}  // namespace numtrace
