// Operators of the GPU, written with those of the CPU, in float32.

#include <map>

#include "tests/fake_gpu/operators/operators.h"

namespace fake_gpu {
namespace {

bool is_given(const IValue& value) { return value.isTensor() && value.toTensor().defined(); }
Tensor as_float(const IValue& value) { return value.toTensor().to(at::kFloat); }

Stack dropout(const HostCall& call, const at::Generator& generator) {
  const Tensor input = as_float(call["input"]);
  const double kept =
      call["train"].toOptional<bool>().value_or(true) ? 1 - call["p"].toDouble() : 1;
  const Tensor mask = at::empty(input.sizes(), at::kBool).bernoulli_(kept, generator);
  return {input * mask / kept, mask};
}

Stack rms_norm_backward(const HostCall& call) {
  const int64_t width = c10::multiply_integers(call["normalized_shape"].toIntVector());
  const Tensor scale = as_float(call["rstd"]).reshape({-1, 1});
  const Tensor normed = as_float(call["input"]).reshape({-1, width}) * scale;
  const Tensor gradient = as_float(call["grad_out"]).reshape({-1, width});
  const Tensor weighted =
      is_given(call["weight"]) ? gradient * as_float(call["weight"]).flatten() : gradient;
  return {(weighted - normed * (weighted * normed).mean(1, true)) * scale,
          (gradient * normed).sum(0)};
}

// The CPU's kernel needs a buffer that the GPU's forward leaves empty.
Stack log_sigmoid_backward(const HostCall& call) {
  return {as_float(call["grad_output"]) * at::sigmoid(-as_float(call["self"]))};
}

// In evaluation the CPU saves no statistics, and the GPU the running ones.
Stack batch_norm_in_evaluation(const HostCall& call) {
  Stack results = call.arguments;
  call.op.callBoxed(results);
  return {results[0], call["running_mean"],
          (as_float(call["running_var"]) + call["eps"].toDouble()).rsqrt()};
}

// SyncBatchNorm's parts see a tensor as [batch, channels, rest].
constexpr std::array<int64_t, 2> kAllButChannels{0, 2};

Tensor by_channel(const IValue& value) {
  const Tensor tensor = as_float(value);
  return tensor.dim() == 1 ? tensor.view({1, -1, 1})
                           : tensor.reshape({tensor.size(0), tensor.size(1), -1});
}

Tensor channel_scale(const HostCall& call) {
  const Tensor scale = by_channel(call["invstd"]);
  return is_given(call["weight"]) ? scale * by_channel(call["weight"]) : scale;
}

Tensor centred(const HostCall& call) {
  return by_channel(call["input"]) - by_channel(call["mean"]);
}

Stack batch_norm_stats(const HostCall& call) {
  const auto [variance, mean] =
      at::var_mean(by_channel(call["input"]), kAllButChannels, /*unbiased=*/false);
  return {mean, (variance + call["eps"].toDouble()).rsqrt()};
}

Stack batch_norm_gather_stats(const HostCall& call) {
  const double eps = call["eps"].toDouble();
  const Tensor counts = as_float(call["counts"]).unsqueeze(1);
  const Tensor means = as_float(call["mean"]);
  const Tensor mean = (means * counts).sum(0) / counts.sum();
  const Tensor squares =
      ((as_float(call["invstd"]).pow(-2) - eps + (means - mean).square()) * counts).sum(0);
  if (is_given(call["running_mean"])) {
    const double momentum = call["momentum"].toDouble();
    call["running_mean"].toTensor().lerp_(mean, momentum);
    call["running_var"].toTensor().lerp_(squares / (counts.sum() - 1), momentum);
  }
  return {mean, (squares / counts.sum() + eps).rsqrt()};
}

Stack batch_norm_elements(const HostCall& call) {
  const Tensor scaled = centred(call) * channel_scale(call);
  return {is_given(call["bias"]) ? scaled + by_channel(call["bias"]) : scaled};
}

Stack batch_norm_backward_sums(const HostCall& call) {
  const Tensor gradient = by_channel(call["grad_out"]);
  const Tensor plain = gradient.sum(kAllButChannels);
  const Tensor weighted = (gradient * centred(call)).sum(kAllButChannels);
  return {plain, weighted, weighted * as_float(call["invstd"]), plain};
}

Stack batch_norm_backward_elements(const HostCall& call) {
  const Tensor slope = by_channel(call["sum_dy_xmu"]) * by_channel(call["invstd"]).square();
  const Tensor shared =
      (by_channel(call["sum_dy"]) + centred(call) * slope) / as_float(call["count"]).sum();
  return {(by_channel(call["grad_out"]) - shared) * channel_scale(call)};
}

// The workspace holds the input, forget, cell and output gates.
Stack lstm_cell(const HostCall& call) {
  Tensor sums = as_float(call["input_gates"]) + as_float(call["hidden_gates"]);
  if (is_given(call["input_bias"]))
    sums += as_float(call["input_bias"]) + as_float(call["hidden_bias"]);
  std::vector<Tensor> gates = sums.sigmoid().chunk(4, 1);
  gates[2] = sums.chunk(4, 1)[2].tanh();
  const Tensor cell = gates[1] * as_float(call["cx"]) + gates[0] * gates[2];
  return {gates[3] * cell.tanh(), cell, at::cat(gates, 1)};
}

Stack lstm_cell_backward(const HostCall& call) {
  const std::vector<Tensor> gates = as_float(call["workspace"]).chunk(4, 1);
  const Tensor squashed = as_float(call["cy"]).tanh();
  const auto or_zeros = [&](const IValue& value) {
    return is_given(value) ? as_float(value) : at::zeros_like(squashed);
  };
  const Tensor of_hidden = or_zeros(call["grad_hy"]);
  const Tensor of_cell =
      at::tanh_backward(of_hidden * gates[3], squashed) + or_zeros(call["grad_cy"]);
  const Tensor of_gates = at::cat({at::sigmoid_backward(of_cell * gates[2], gates[0]),
                                   at::sigmoid_backward(of_cell * as_float(call["cx"]), gates[1]),
                                   at::tanh_backward(of_cell * gates[0], gates[2]),
                                   at::sigmoid_backward(of_hidden * squashed, gates[3])},
                                  1);
  return {of_gates, of_cell * gates[1], of_gates.sum(0)};
}

Stack attention(const HostCall& call) {
  TORCH_CHECK(call["dropout_p"].toDouble() == 0, "attention's dropout is not modelled");
  const Tensor query = as_float(call["query"]);
  const int64_t heads_per_key = query.size(1) / call["key"].toTensor().size(1);
  const Tensor key = as_float(call["key"]).repeat_interleave(heads_per_key, 1);
  const Tensor value = as_float(call["value"]).repeat_interleave(heads_per_key, 1);
  const double scale = call["scale"].toOptional<double>().value_or(1 / std::sqrt(query.size(-1)));

  Tensor scores = query.matmul(key.mT()) * scale;
  if (is_given(call["attn_bias"])) scores += as_float(call["attn_bias"]);
  if (call["is_causal"].toBool()) {
    scores.masked_fill_(at::ones_like(scores, at::kBool).triu(1), -INFINITY);
  }
  const Tensor weights = at::_safe_softmax(scores, -1);
  if (!call.name().ends_with("_backward")) return {weights.matmul(value), scores.logsumexp(-1)};

  // From the saved results, as the real kernels do, so that a fault in those is passed on.
  const Tensor gradient = as_float(call.arguments[0]);
  const Tensor row_sums = (gradient * as_float(call["out"])).sum(-1, true);
  const Tensor of_scores = weights * (gradient.matmul(value.mT()) - row_sums);
  const auto per_key = [&](const Tensor& all) {
    return all.unflatten(1, {-1, heads_per_key}).sum(2);
  };
  return {of_scores.matmul(key) * scale, per_key(of_scores.mT().matmul(query)) * scale,
          per_key(weights.mT().matmul(gradient)), of_scores};
}

}  // namespace

std::optional<Stack> compute_by_reference(const HostCall& call, const at::Generator& generator) {
  const std::string& name = call.name();
  if (name.starts_with("aten::_scaled_dot_product_")) return attention(call);
  if (name == "aten::native_dropout") return dropout(call, generator);
  if (name == "aten::native_batch_norm" && !call["training"].toBool()) {
    return batch_norm_in_evaluation(call);
  }
  static const std::map<std::string, Stack (*)(const HostCall&)> kByName{
      {"aten::_fused_rms_norm_backward", rms_norm_backward},
      {"aten::_thnn_fused_lstm_cell", lstm_cell},
      {"aten::_thnn_fused_lstm_cell_backward_impl", lstm_cell_backward},
      {"aten::batch_norm_backward_elemt", batch_norm_backward_elements},
      {"aten::batch_norm_backward_reduce", batch_norm_backward_sums},
      {"aten::batch_norm_elemt", batch_norm_elements},
      {"aten::batch_norm_gather_stats_with_counts", batch_norm_gather_stats},
      {"aten::batch_norm_stats", batch_norm_stats},
      {"aten::log_sigmoid_backward", log_sigmoid_backward},
  };
  const auto found = kByName.find(name);
  return found != kByName.end() ? std::optional(found->second(call)) : std::nullopt;
}

}  // namespace fake_gpu
