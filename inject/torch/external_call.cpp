#include "inject/torch/external_call.h"

#include <algorithm>

#include "inject/recorder/epoch.h"
#include "inject/recorder/hash.h"
#include "inject/recorder/read_budget.h"
#include "inject/torch/hooks.h"
#include "inject/torch/thread_tracer.h"

namespace numtrace::torch {
namespace {

constexpr size_t kMaxIntermediates = 8;

bool is_on_host(const TensorFacts& facts) { return facts.layout.device_type == DeviceType::cpu; }

bool has_view(std::span<const Operand> operands, const Operand& view) {
  return std::ranges::any_of(operands, [&](const Operand& other) {
    return other.storage == view.storage && other.data == view.data &&
           other.layout->order == view.layout->order;
  });
}

}  // namespace

void ExternalCall::begin(std::span<const TensorFacts> arguments) {
  if (Recorder::is_between_blocks()) return;
  ThreadTracer& tracer = ThreadTracer::get();
  if (tracer.is_inside_operator() || is_in_hook()) return;
  tracer_ = &tracer;
  outer_ = tracer.enter(this);
  last_older_storage_ = Storage::last_id();
  earlier_marks_ = Recorder::marks_of_thread();
  // A program that has no tensor yet is not made to join the run.
  if (arguments.empty() && Recorder::get_if_started() == nullptr) return;
  if (Recorder* recorder = tracer.recorder_if_selected()) read_arguments(*recorder, arguments);
}

void ExternalCall::read_arguments(Recorder& recorder, std::span<const TensorFacts> arguments) {
  for (const TensorFacts& facts : arguments) {
    if (kind_ != Kind::graph && !is_on_host(facts)) {
      explained_by_others_ = true;
      continue;
    }
    Operand& input = add_operand(event_.inputs, facts, event_, recorder, Session::get().storages);
    input.value.name = recorder.intern("arguments");
    input.value.index = static_cast<uint32_t>(storages_.size());
    input.use = Use::if_filled;
    input.reach = kind_ == Kind::script ? Reach::part : Reach::unknown;
    storages_.push_back(facts.storage);
  }
  Operator& row = event_.row;
  row.name = recorder.intern(name_);
  row.arguments = recorder.intern("{}");
  if (kind_ != Kind::extension) {
    row.kind = OpKind::fused;
    row.flags = kOpCompiled | (random_ ? kOpRandom : 0);
  }
  tracer_->describe_context(recorder, event_, event_.device >= 0);
  recorder.begin(event_);
  recorder_ = &recorder;
  if (kind_ == Kind::graph) {
    tracer_->set_open(this);
    return;
  }
  Recorder::drop(event_);
  for (const Operand& input : event_.inputs) {
    // The extension may keep the address and write to it in a later call.
    if (kind_ == Kind::extension && input.storage) input.storage->address_taken = true;
  }
}

void ExternalCall::note_fused_kernel(const char* name) {
  has_own_code_ = true;
  if (kind_ == Kind::script && recorder_ != nullptr) event_.row.name = recorder_->intern(name);
}

void ExternalCall::before_operator(Recorder& recorder, const OpEvent& inner) {
  if (&recorder != recorder_ || !has_own_code_) return;
  std::vector<Operand> written;
  for (const Operand& input : inner.inputs) {
    if (!input.storage || input.value.reason != 0 || has_view(written, input)) continue;
    // Lacking a writer is normal for an uninitialised destination, and for a tensor that wraps a
    // number.
    const bool is_fresh = input.storage->may_be_uninitialised;
    if (is_fresh ? has_view(inner.outputs, input) : input.layout->row.rank == 0) continue;
    const bool is_own = input.storage->id > last_older_storage_ || input.storage->address_taken;
    if (is_own && recorder.holds_unrecorded_bytes(input, Check::this_view, inner.host_threads)) {
      written.push_back(input.as_output());
      written.back().value = {.index = static_cast<uint32_t>(written.size() - 1)};
    }
  }
  if (written.empty()) return;
  OpEvent part = event_;
  part.outputs = std::move(written);
  record(recorder, part);
  after_operator(part);
  event_.row.address = hash_words(event_.row.address);
  for (Operand& input : event_.inputs) input.value.snapshot = kNone;
}

void ExternalCall::after_operator(const OpEvent& inner) {
  explained_by_others_ = true;
  for (const Operand& output : inner.outputs) {
    if (intermediates_.size() == kMaxIntermediates) intermediates_.pop_front();
    intermediates_.push_back(output);
  }
}

void ExternalCall::end(std::span<const TensorFacts> results, bool threw) {
  if (tracer_ == nullptr) return;
  tracer_->enter(outer_);
  if (recorder_ == nullptr && kind_ == Kind::extension && !results.empty()) {
    if (Recorder* recorder = tracer_->recorder_if_selected()) read_arguments(*recorder, {});
  }
  if (kind_ == Kind::graph) tracer_->set_open(nullptr);
  Recorder::drop(event_);
  Recorder* recorder = Recorder::get_if_started();
  if (recorder == nullptr || recorder != recorder_ || !has_own_code_) return;
  if (kind_ != Kind::script) add_changed_arguments(*recorder);
  add_results(*recorder, results);
  if (Recorder::marks_of_thread() != earlier_marks_) {
    // Functions that are marked through numtrace.h have told more exactly what happened.
    for (const Operand& output : event_.outputs) recorder->note_unseen_write(*output.storage);
    return;
  }
  if (event_.outputs.empty() && (explained_by_others_ || event_.inputs.empty())) return;
  if (threw) event_.row.flags |= kOpThrew;
  // Which arguments have changed on a device could be told only by waiting for it.
  if (event_.device >= 0) Epoch::distrust_fingerprints();
  record(*recorder, event_);
}

void ExternalCall::add_changed_arguments(Recorder& recorder) {
  for (size_t i = 0; i < storages_.size(); ++i) {
    const Operand& input = event_.inputs[i];
    if (!input.storage || !input.layout->on_host() || has_view(event_.outputs, input) ||
        !Session::get().storages.is_current(storages_[i], *input.storage)) {
      continue;
    }
    Operand output = input.as_output();
    if (recorder.text(input.value.reason) == kOverBudgetReason) {
      output.use = Use::maybe_written;
      output.value.reason = input.value.reason;
    } else if (!recorder.holds_unrecorded_bytes(input, Check::this_view, event_.host_threads)) {
      continue;
    }
    event_.outputs.push_back(std::move(output));
  }
}

void ExternalCall::add_results(Recorder& recorder, std::span<const TensorFacts> results) {
  std::vector<Operand> found;
  for (const TensorFacts& facts : results) {
    if (!facts.readable || (kind_ != Kind::graph && !is_on_host(facts))) continue;
    Operand& result = add_operand(found, facts, event_, recorder, Session::get().storages);
    result.value.index = static_cast<uint32_t>(found.size() - 1);
    if (result.value.reason != 0 || has_view(event_.outputs, result)) continue;
    const bool is_argument = std::ranges::count(event_.inputs, result.storage, &Operand::storage);
    // A graph may have put a result into the memory of an argument that it was done with.
    if (is_argument && kind_ != Kind::graph) continue;
    if (!is_on_host(facts) ||
        recorder.holds_unrecorded_bytes(result, Check::all_views, event_.host_threads)) {
      event_.outputs.push_back(result);
    }
  }
}

void ExternalCall::record(Recorder& recorder, OpEvent& event) {
  uint32_t index = 0;
  for (const Operand& output : intermediates_) {
    Value& value = event.inputs.emplace_back(output).value;
    value.role = Role::input;
    value.name = recorder.intern("intermediates");
    value.index = index++;
    value.snapshot = kNone;
    value.first_writer = static_cast<uint32_t>(event.writers.size());
    value.writer_count = 1;
    event.writers.push_back(output.id);
  }
  recorder.end(event);
}

}  // namespace numtrace::torch
