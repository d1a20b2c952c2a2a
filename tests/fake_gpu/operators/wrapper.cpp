// The kernel that takes the place of each of PyTorch's CUDA kernels.

#include <ATen/record_function.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include <set>
#include <thread>

#include "tests/cuda/stand_in/services.h"
#include "tests/fake_gpu/operators/operators.h"

namespace fake_gpu {
namespace {

// On a new thread, to which no observer, dispatch mode or autocast of the program applies.
template <class Job>
void run_unobserved(const HostCall& call, const Job& job) {
  std::thread([&] {
    const at::RecordFunctionGuard unobserved(false);
    const c10::InferenceMode without_autograd;
    try {
      job();
    } catch (const c10::Error& error) {
      stand_in::violation("no values can be given to " + call.name() + ": " +
                          error.what_without_backtrace());
    }
  }).join();
}

// Keeps the operators that the stand-in calls for itself from observers and from autograd.
struct OwnOperators {
  at::RecordFunctionGuard unobserved{false};
  c10::impl::ExcludeDispatchKeyGuard without_autograd{
      c10::autograd_dispatch_keyset_with_ADInplaceOrView};
};

CUstream current_stream() { return c10::cuda::getCurrentCUDAStream().stream(); }

// Taken before the dry run, which advances the generator as a GPU's kernel would.
uint64_t seed_for(const HostCall& call) {
  if (!call.op.hasTag(at::Tag::nondeterministic_seeded)) return 0;
  // A generator cannot be asked for its state during a capture.
  static std::atomic<uint64_t> captured_calls{0};
  if (stand_in::capture_of(current_stream()).id != 0) return ++captured_calls << 16U;
  const IValue given = call["generator"];
  const at::Generator generator =
      given.isGenerator() ? given.toGenerator() : at::globalContext().defaultGenerator(c10::kCUDA);
  return c10::hash_combine(generator.current_seed(), generator.get_offset());
}

bool is_product(const std::string& name) {
  static const std::set<std::string> kProducts{"aten::mm", "aten::addmm", "aten::bmm",
                                               "aten::baddbmm"};
  return kProducts.contains(name);
}

void move_to_host(Stack& values) {
  const OwnOperators own;
  for (IValue& value : values) value = host_view(value);
}

void queue_values(HostCall call, Stack results) {
  move_to_host(call.arguments);
  move_to_host(results);
  // Copies of the work share the call, so each replay of a graph draws other random numbers.
  const auto shared = std::make_shared<HostCall>(std::move(call));
  stand_in::submit(current_stream(), [shared, results] {
    run_unobserved(*shared, [&] {
      const Stack computed = compute(*shared);
      for (size_t i = 0; i < std::min(results.size(), computed.size()); ++i) {
        store(results[i], computed[i]);
      }
    });
    ++shared->seed;
    return true;
  });
}

// For an operator such as nonzero, whose host code reads what its kernels computed.
Stack compute_at_once(const HostCall& given) {
  const OwnOperators own;
  c10::cuda::getCurrentCUDAStream().synchronize();
  HostCall call = given;
  move_to_host(call.arguments);
  Stack results;
  run_unobserved(call, [&] { results = compute(call); });
  size_t written = 0;
  for (size_t i = 0; i < results.size(); ++i) {
    if (call.op.schema().returns()[i].alias_info() == nullptr) {
      results[i] =
          map_tensors(results[i], [](const Tensor& tensor) { return tensor.contiguous().cuda(); });
      continue;
    }
    while (!call.writes(written)) ++written;
    const Tensor& target = given.arguments[written++].toTensor();
    const Tensor result = results[i].toTensor();
    if (target.sizes() != result.sizes()) target.resize_(result.sizes());
    results[i] = target.copy_(result.clone());
  }
  return results;
}

// Copies to and from the host are real, and the conversions around them are operators of their own.
bool is_transfer(const HostCall& call) {
  return call.name() == "aten::copy_" &&
         call["self"].toTensor().device() != call["src"].toTensor().device();
}

class Wrapper final : public c10::OperatorKernel {
 public:
  explicit Wrapper(c10::KernelFunction original) : original_(std::move(original)) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) {
    const size_t first = stack->size() - op.schema().arguments().size();
    HostCall call{op, Stack(stack->begin() + first, stack->end())};
    if (stand_in::DryRun::current() != nullptr || is_transfer(call)) {
      original_.callBoxed(op, keys, stack);
      return;
    }
    call.seed = seed_for(call);
    call.uses_tf32 = is_product(call.name()) && at::globalContext().allowTF32CuBLAS();

    std::optional<stand_in::DryRun> dry_run(std::in_place);
    try {
      original_.callBoxed(op, keys, stack);
    } catch (const std::exception&) {
      if (!dry_run->needs_results) throw;
    }
    const bool needs_results = dry_run->needs_results;
    const bool dropped_work = dry_run->dropped_work;
    dry_run.reset();

    if (needs_results) {
      stack->resize(first);
      for (IValue& result : compute_at_once(call)) stack->push_back(std::move(result));
    } else if (dropped_work) {
      queue_values(std::move(call), Stack(stack->begin() + first, stack->end()));
    }
  }

 private:
  c10::KernelFunction original_;
};

// A composite operator must stay one, since numtrace looks through those. copy_ is the one that
// launches kernels itself. The others here launch nothing, or only to move a storage.
bool needs_wrapper(const c10::OperatorHandle& op) {
  const std::string& name = op.schema().name();
  if (!name.starts_with("aten::") || name.starts_with("aten::empty")) return false;
  if (name == "aten::resize_" || name == "aten::set_") return false;
  return name == "aten::copy_" || op.hasKernelForDispatchKey(c10::DispatchKey::CUDA);
}

struct IgnoreWarnings final : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

}  // namespace
}  // namespace fake_gpu

extern "C" void wrap_cuda_operators() {
  using namespace fake_gpu;
  IgnoreWarnings of_replaced_kernels;
  const c10::WarningUtils::WarningHandlerGuard quiet(&of_replaced_kernels);
  auto& library =
      *new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::CUDA, __FILE__, __LINE__);
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const std::optional<c10::OperatorHandle> op = dispatcher.findSchema(name);
    if (!op || !needs_wrapper(*op)) continue;
    auto wrapper = std::make_unique<Wrapper>(
        op->operatorDef_->op.lookup(c10::DispatchKeySet(c10::DispatchKey::CUDA)));
    library.impl(c10::toString(name).c_str(),
                 torch::CppFunction::makeFromBoxedFunctor(std::move(wrapper)));
  }
}
