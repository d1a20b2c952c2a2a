// The C functions of torch's and of other libraries that the Python half asks to have watched.

#include <array>
#include <cstring>
#include <map>
#include <stdexcept>

#include "inject/python/interception.h"
#include "inject/torch/native.h"
#include "inject/torch/python_tensors.h"
#include "inject/torch/session.h"

namespace numtrace::torch {
namespace {

using python::InterceptedCall;
using python::Object;
using python::Ref;

// Unlike Tensor.numpy(), an export through DLPack leaves no mark on the storage.
Object* on_export(const InterceptedCall& call) {
  contained([&] {
    for (Object* argument : call.arguments()) {
      const TensorPointer tensor = tensor_of(argument);
      const TensorFacts facts = tensor != nullptr ? inspect(tensor) : TensorFacts{};
      if (facts.readable) Session::get().storages.find(facts.storage)->exposed = true;
    }
  });
  return call.proceed();
}

python::Interceptor interceptor_for(std::string_view role) {
  const std::map<std::string_view, python::Interceptor> interceptors{{"export", on_export}};
  return interceptors.at(role);
}

bool defines(const python::MethodDef* method, const char* name) {
  const std::string bytes = read_memory(method, sizeof(*method));
  const size_t size = std::strlen(name) + 1;
  return !bytes.empty() && read_memory(method->name, size) == std::string_view(name, size);
}

Ref intercept_function(Object* arguments) {
  const python::MethodDef** method = nullptr;
  const char* own_name = nullptr;
  const char* name = nullptr;
  const char* role = nullptr;
  python::unpack(arguments, "Ksss", &method, &own_name, &name, &role);
  if (!defines(*method, own_name)) {
    throw std::runtime_error(std::string("the definition of ") + name + " was not found");
  }
  return python::build("i", python::intercept(*method, name, interceptor_for(role)) ? 1 : 0);
}

}  // namespace

const python::MethodDef* interception_functions() {
  static constexpr auto kFunctions = std::to_array<python::MethodDef>({
      {"intercept", exported<intercept_function>},
      {},
  });
  return kFunctions.data();
}

}  // namespace numtrace::torch
