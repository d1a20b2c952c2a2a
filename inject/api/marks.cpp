#include "inject/api/marks.h"

#include <atomic>
#include <cerrno>
#include <cfenv>
#include <memory>

#include "inject/api/build_facts.h"
#include "inject/api/operands.h"
#include "inject/recorder/containment.h"
#include "inject/recorder/epoch.h"
#include "inject/recorder/framework.h"
#include "inject/recorder/ranges.h"
#include "inject/recorder/recorder.h"

namespace numtrace::api {
namespace {

struct OpenKernel {
  OpEvent event;
  Recorder* recorder = nullptr;  // A child forked meanwhile has another, with other ids.
};

std::atomic<Phase> marked_phase{Phase::forward};
std::atomic<bool> step_has_mark{false};

// The program must find errno and its floating-point flags as it left them, and its traps must
// not fire on our arithmetic.
template <typename Work>
void preserving_errno_and_fenv(Work&& work) {
  const int error_number = errno;
  std::fenv_t environment;
  std::feholdexcept(&environment);
  contained(work);
  std::fesetenv(&environment);
  errno = error_number;
}

// Sets the phase and the scope; false if the kernel is not to be recorded.
bool place_mark(Recorder& recorder, const numtrace_site_v1& site, Operator& row) {
  if (Framework* framework = traced_framework) {
    if (!framework->locate(row)) return false;
  } else {
    row.phase = marked_phase;
    // The first mark of a step counts as the call of a model. Without that, a last step could not
    // be told from what runs after the steps.
    if (row.phase != Phase::setup && !step_has_mark.exchange(true)) {
      recorder.begin_root_call({});
    }
  }
  Scope scope = recorder.scope(row.scope);
  scope.file = recorder.intern(site.file);
  scope.line = static_cast<uint32_t>(site.line);
  scope.range = recorder.intern(open_ranges());
  row.scope = recorder.intern(scope);
  return recorder.step_selected();
}

void* enter_kernel(const numtrace_site_v1* site, const char* name, void* const* stream,
                   const numtrace_operand_v1* operands, size_t count) {
  void* kernel = nullptr;
  preserving_errno_and_fenv([&] {
    // A mark inside a PyTorch operator is part of that operator, and gets no row.
    const OpEvent* open = Recorder::open_event();
    if (open != nullptr && open->row.kind != OpKind::marked) return;
    Recorder* recorder = Recorder::get();
    if (recorder == nullptr) return;
    auto opened = std::make_unique<OpenKernel>();
    opened->recorder = recorder;
    OpEvent& event = opened->event;
    if (!place_mark(*recorder, *site, event.row)) return;
    note_build(*recorder, *site);
    event.row.kind = OpKind::marked;
    event.row.name = recorder->intern(name != nullptr ? name : "unnamed");
    event.row.settings = recorder->intern(settings_at(*site));
    add_operands(*recorder, {operands, count}, stream, event);
    recorder->begin(event);
    kernel = opened.release();
  });
  return kernel;
}

void leave_kernel(void* kernel) {
  preserving_errno_and_fenv([&] {
    const std::unique_ptr<OpenKernel> open(static_cast<OpenKernel*>(kernel));
    Recorder::drop(open->event);
    Recorder* recorder = Recorder::get_if_started();
    if (recorder != open->recorder) return;
    recorder->end(open->event);
    Epoch::distrust_fingerprints();  // Its outputs may be PyTorch's tensors too.
  });
}

void set_phase(int32_t phase) {
  if (phase >= NUMTRACE_SETUP && phase <= NUMTRACE_OPTIMIZER) {
    marked_phase = static_cast<Phase>(phase);
  }
}

void end_step() {
  marked_phase = Phase::forward;
  step_has_mark = false;
  preserving_errno_and_fenv([] {
    if (traced_framework != nullptr) return;  // Its optimizers and modules count the steps.
    if (Recorder* recorder = Recorder::get()) recorder->end_optimizer_step();
  });
}

static_assert(NUMTRACE_SETUP == static_cast<int>(Phase::setup) &&
              NUMTRACE_OPTIMIZER == static_cast<int>(Phase::optimizer));

}  // namespace

const numtrace_api_v1& functions_v1() {
  static constexpr numtrace_api_v1 kFunctions{enter_kernel, leave_kernel, set_phase, end_step};
  return kFunctions;
}

}  // namespace numtrace::api
