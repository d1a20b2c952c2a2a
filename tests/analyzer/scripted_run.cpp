#include "tests/analyzer/scripted_run.h"

#include <bit>
#include <cmath>
#include <random>

#include "collector/collect.h"

namespace numtrace {
namespace {

std::vector<int64_t> strides_of(const std::vector<int64_t>& sizes) {
  std::vector<int64_t> strides(sizes.size(), 1);
  for (size_t i = strides.size() - 1; i > 0; --i) strides[i - 1] = strides[i] * sizes[i];
  return strides;
}

}  // namespace

ScriptedTensor ScriptedTensor::as(std::string argument) const {
  ScriptedTensor named = *this;
  named.name = std::move(argument);
  return named;
}

ScriptedRun::ScriptedRun(std::filesystem::path path) : path_(std::move(path)), run_(path_) {}

void ScriptedRun::begin_rank(uint32_t rank, uint32_t world_size) {
  // Without a limit of its own, the benchmark's spool would stop at its share of the free disk.
  constexpr uint64_t kMostBytes = uint64_t{1} << 36U;
  spool_ = run_.add_process(
      {{"rank", std::to_string(rank)}, {"world_size", std::to_string(world_size)}}, kMostBytes);
  step = 0;
  strings_ = {{"", 0}};
  scopes_.clear();
  layouts_.clear();
}

StringId ScriptedRun::intern(const std::string& text) {
  const auto [entry, is_new] = strings_.try_emplace(text);
  if (is_new) entry->second = spool_->add_string(text);
  return entry->second;
}

Value ScriptedRun::value_of(ScriptedTensor& tensor, Role role) {
  if (tensor.sizes.empty()) tensor.sizes = {std::ssize(tensor.numbers)};
  const auto [layout, is_new] = layouts_.try_emplace({tensor.dtype, tensor.sizes});
  if (is_new)
    layout->second =
        spool_->add_layout({.dtype = tensor.dtype}, tensor.sizes, strides_of(tensor.sizes));
  if (tensor.ticket == kNone) {
    std::vector<int32_t> integers;
    const void* data = tensor.numbers.data();
    if (tensor.dtype == DType::int32) {
      integers.assign(tensor.numbers.begin(), tensor.numbers.end());
      data = integers.data();
    }
    std::vector<uint16_t> halves;
    if (tensor.dtype == DType::bfloat16) {
      for (const float number : tensor.numbers)
        halves.push_back(std::bit_cast<uint32_t>(number) >> 16U);
      data = halves.data();
    }
    const std::vector<int64_t> strides = strides_of(tensor.sizes);
    const TensorView view{data, tensor.dtype, strides.size(), tensor.sizes.data(), strides.data()};
    tensor.ticket = spool_->new_fingerprint_ticket();
    spool_->add_fingerprint(tensor.ticket, fingerprint(view));
    if (tensor.sizes.size() > 1 && is_floating(tensor.dtype) &&
        tensor.numbers.size() > kSketchBuckets)
      spool_->add_rows(tensor.ticket, reference_rows(view));
  }
  return {.storage = tensor.storage,
          .offset = tensor.offset,
          .name = intern(tensor.name),
          .layout = layout->second,
          .fingerprint = tensor.ticket,
          .role = role};
}

ScriptedTensor ScriptedRun::call(const Call& call, std::vector<ScriptedTensor> outputs) {
  if (!spool_) begin_rank(0, 1);
  std::vector<Value> values;
  std::vector<ValueId> writers;
  for (ScriptedTensor input : call.inputs) {
    Value& value = values.emplace_back(value_of(input, Role::input));
    if (input.writer == kNone) continue;
    value.first_writer = static_cast<uint32_t>(writers.size());
    value.writer_count = 1;
    writers.push_back(input.writer);
  }
  for (ScriptedTensor& output : outputs) {
    output.writer = spool_->value_count() + static_cast<ValueId>(values.size());
    values.push_back(value_of(output, Role::output));
    values.back().index = static_cast<uint32_t>(&output - outputs.data());
  }
  const auto [scope, is_new] = scopes_.try_emplace({intern(call.module), call.line});
  if (is_new) {
    scope->second = spool_->add_scope({.module = intern(call.module),
                                       .module_class = intern(call.module),
                                       .file = intern("model.py"),
                                       .line = call.line});
  }
  const Operator op{.name = intern(call.op),
                    .arguments = intern(call.arguments),
                    .scope = scope->second,
                    .step = step,
                    .root_calls = step + 1,
                    .thread = call.thread,
                    .sequence = call.sequence,
                    .input_count = static_cast<uint32_t>(call.inputs.size()),
                    .output_count = static_cast<uint32_t>(outputs.size()),
                    .flags = call.flags,
                    .kind = call.sequence == kNone ? OpKind::eager : OpKind::collective,
                    .phase = call.phase};
  spool_->add_operator({.op = op, .values = values, .writers = writers});
  return outputs.empty() ? ScriptedTensor{} : std::move(outputs[0]);
}

std::unique_ptr<TraceSource> ScriptedRun::finish() {
  spool_.reset();
  collect(run_.folder());
  return open_trace(path_);
}

Numbers noise(size_t count, uint32_t seed, float mean, float deviation) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal(mean, deviation);
  Numbers numbers(count);
  for (float& number : numbers) number = normal(random);
  return numbers;
}

Numbers rounded_otherwise(Numbers numbers, uint32_t seed) {
  std::minstd_rand random(seed + 1);
  for (float& number : numbers) {
    if (std::isfinite(number) && number != 0)
      number = std::nextafter(number, random() % 4 < 2 ? 0 : 2 * number);
  }
  return numbers;
}

Numbers scaled(Numbers numbers, float factor) {
  for (float& number : numbers) number *= factor;
  return numbers;
}

Numbers in_bfloat16(Numbers numbers) {
  for (float& number : numbers) {
    number = std::bit_cast<float>((std::bit_cast<uint32_t>(number) + 0x8000U) & 0xFFFF0000U);
  }
  return numbers;
}

}  // namespace numtrace
