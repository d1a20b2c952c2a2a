#pragma once

#include <cstdint>
#include <string_view>

namespace numtrace {

// Operators of one family pass error on in the same way; judge/models.h has a model for each.
enum class Family : uint8_t {
  unknown,
  entry,      // Brings in data from outside.
  host_read,  // Hands numbers to the program.
  move,       // Copies, casts, gathers or selects elements.
  scatter,    // Adds elements into indexed places.
  add,
  multiply,
  divide,
  add_product,
  add_quotient,
  gentle,  // Elementwise, with a slope of about 1 at most.
  exponential,
  logarithm,
  power,
  pole,  // Elementwise, and ever steeper towards some points.
  sum,
  mean,
  spread,  // Norms and variances.
  scan,
  resample,  // Pooling and interpolation, forward and backward.
  sample,    // Interpolation at computed places, forward and backward.
  matmul,
  convolution,
  convolution_backward,
  softmax,
  log_softmax,
  softmax_backward,
  log_softmax_backward,
  normalise,
  normalise_backward,
  attention,
  attention_backward,
  gate_backward,  // A gradient times a smooth slope.
  kink_backward,  // A gradient times a slope that jumps.
  distance_loss,
  compare,
  staircase,
  choose,  // Picks the largest or smallest, and may say which.
  pool_choose,
  decomposition,
  sgd,
  adam,
};

// "aten::_foreach_add_" and "aten::add" are both "add".
std::string_view canonical_name(std::string_view op_name);

Family family_of(std::string_view canonical);

// Whether the operator treats each position of its tensor lists separately.
bool works_per_tensor(std::string_view op_name);

// Whether outputs after the first are only notes for the backward pass, which other
// implementations may keep in another form.
constexpr bool has_side_outputs(Family family) {
  return family == Family::normalise || family == Family::attention ||
         family == Family::pool_choose;
}

// Whether a compiler splits the operator into stages, whose buffers all bear its name.
constexpr bool is_compound(Family family) {
  return family == Family::softmax || family == Family::log_softmax ||
         family == Family::softmax_backward || family == Family::log_softmax_backward ||
         family == Family::normalise || family == Family::normalise_backward ||
         family == Family::mean || family == Family::spread || family == Family::attention ||
         family == Family::pool_choose || family == Family::scatter ||
         family == Family::distance_loss || family == Family::matmul || family == Family::sample ||
         family == Family::unknown;
}

constexpr bool multiplies_matrices(Family family) {
  return family == Family::matmul || family == Family::convolution ||
         family == Family::convolution_backward || family == Family::attention ||
         family == Family::attention_backward;
}

}  // namespace numtrace
