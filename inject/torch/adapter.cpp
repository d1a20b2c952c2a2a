#include "inject/torch/adapter.h"

#include <array>
#include <atomic>

#include "inject/recorder/containment.h"
#include "inject/torch/hooks.h"
#include "inject/torch/thread_tracer.h"

namespace numtrace {
namespace torch {
namespace {

std::array<uint64_t, 2> operator_callbacks{};
std::atomic<bool> operator_callbacks_on{true};
std::atomic<bool> callbacks_installed{false};

template <typename Work>
Callback::Context outside_operators(const Work& work) {
  contained([&] {
    ThreadTracer& tracer = ThreadTracer::get();
    if (!tracer.is_inside_operator() && !is_in_hook()) work(tracer);
  });
  return nullptr;
}

Callback::Context on_function_start(const Call& call) {
  return outside_operators([&](ThreadTracer& tracer) { tracer.begin(call); });
}

void on_function_end(const Call& call, void* /*context*/) {
  contained([&] { ThreadTracer::get().end(call); });
}

Callback::Context on_node_start(const Call& call) {
  return outside_operators([&](ThreadTracer& tracer) { tracer.locator().begin_node(call); });
}

Callback::Context on_range_start(const Call& call) {
  if (!std::string_view(call.name()).starts_with("Optimizer.step#")) return nullptr;
  return outside_operators([&](ThreadTracer& tracer) {
    if (tracer.locator().look()) tracer.locator().begin_optimizer_step(call);
  });
}

void on_range_end(const Call& call, void* /*context*/) {
  outside_operators([&](ThreadTracer& tracer) {
    Recorder* recorder = Recorder::get_if_started();
    if (!tracer.locator().end(call) || recorder == nullptr) return;
    recorder->end_optimizer_step();
    // These ranges alone can count the steps until a selected one comes.
    switch_operator_callbacks(recorder->step_selected() || Session::get().seen_compiled_optimizer);
  });
}

}  // namespace

void install_callbacks() {
  operator_callbacks = {
      library.add_callback({CallKind::function, on_function_start, on_function_end, true}),
      library.add_callback({CallKind::backward, on_node_start, nullptr, false})};
  library.add_callback({CallKind::user, on_range_start, on_range_end, false});
  callbacks_installed = true;
}

void switch_operator_callbacks(bool on) {
  if (operator_callbacks_on.exchange(on) == on) return;
  for (const uint64_t handle : operator_callbacks) {
    (on ? library.enable_callback : library.disable_callback)(handle);
  }
}

}  // namespace torch

bool torch_is_traced() { return torch::callbacks_installed; }

void* torch_current_stream(int device) {
  void* stream = nullptr;
  const auto ask = torch::library.current_cuda_stream;
  if (ask != nullptr) ask(device, &stream);
  return stream;
}

bool torch_locate(Operator& row) {
  if (!torch_is_traced()) return true;
  torch::Locator& locator = torch::ThreadTracer::get().locator();
  if (torch::is_in_hook() || !locator.look()) return false;
  Recorder* recorder = Recorder::get();
  if (recorder == nullptr || !recorder->step_selected()) return false;
  locator.place(*recorder, row, false);
  return true;
}

}  // namespace numtrace
