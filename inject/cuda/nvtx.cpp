// Our own NVTX back end: unlike CUPTI's, it works before the driver is loaded.

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cwchar>
#include <string>

#include "inject/cuda/start.h"
#include "inject/recorder/containment.h"
#include "inject/recorder/ranges.h"

namespace numtrace::cuda {
namespace {

std::string name_of(const char* text) { return text != nullptr ? text : ""; }

std::string name_of(const wchar_t* text) {
  std::string name;
  for (; text != nullptr && *text != 0; ++text)
    name += *text < 0x80 ? static_cast<char>(*text) : '?';
  return name;
}

std::string name_of(const nvtxEventAttributes_t* attributes) {
  if (attributes == nullptr) return {};
  const nvtxMessageValue_t& message = attributes->message;
  if (attributes->messageType == NVTX_MESSAGE_TYPE_ASCII) return name_of(message.ascii);
  if (attributes->messageType == NVTX_MESSAGE_TYPE_UNICODE) return name_of(message.unicode);
  if (attributes->messageType != NVTX_MESSAGE_TYPE_REGISTERED) return {};
  return name_of(reinterpret_cast<const char*>(message.registered));
}

// A handle is the address of the name, so equal names give equal handles.
template <class Handle, class Text>
Handle handle_for(Text text) {
  const char* name = nullptr;
  contained([&] { name = lasting_name(name_of(text)); });
  return reinterpret_cast<Handle>(const_cast<char*>(name));
}

template <class Text>
nvtxStringHandle_t register_string(nvtxDomainHandle_t /*domain*/, Text text) {
  return handle_for<nvtxStringHandle_t>(text);
}

template <class Text>
int push_in(nvtxDomainHandle_t domain, Text text) {
  int depth = -1;
  contained([&] { depth = push_range(domain, name_of(text)); });
  return depth;
}

int pop_in(nvtxDomainHandle_t domain) {
  int depth = -1;
  contained([&] { depth = pop_range(domain); });
  return depth;
}

template <class Text>
nvtxRangeId_t start_in(nvtxDomainHandle_t /*domain*/, Text text) {
  nvtxRangeId_t id = 0;
  contained([&] { id = start_range(name_of(text)); });
  return id;
}

void end_in(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t id) {
  contained([&] { end_range(id); });
}

template <auto kFunction, class... Arguments>
auto in_default_domain(Arguments... arguments) {
  return kFunction(nullptr, arguments...);
}

// The functions of one module. Those that are not set do nothing.
class FunctionTable {
 public:
  FunctionTable(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &slots_, &size_) == 0) size_ = 0;
  }

  template <class Function>
  void set(unsigned id, Function* function) {
    if (id < size_ && slots_[id] != nullptr) {
      *slots_[id] = reinterpret_cast<NvtxFunctionPointer>(function);
    }
  }

 private:
  NvtxFunctionTable slots_ = nullptr;
  unsigned size_ = 0;
};

}  // namespace

bool attach_to_nvtx(const void* (*get_export_table)(unsigned id)) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return false;
  using Ascii = const char*;
  using Wide = const wchar_t*;
  using Event = const nvtxEventAttributes_t*;

  FunctionTable core(*callbacks, NVTX_CB_MODULE_CORE);
  core.set(NVTX_CBID_CORE_RangePushA, &in_default_domain<push_in<Ascii>, Ascii>);
  core.set(NVTX_CBID_CORE_RangePushW, &in_default_domain<push_in<Wide>, Wide>);
  core.set(NVTX_CBID_CORE_RangePushEx, &in_default_domain<push_in<Event>, Event>);
  core.set(
      NVTX_CBID_CORE_RangePop, +[] { return pop_in(nullptr); });
  core.set(NVTX_CBID_CORE_RangeStartA, &in_default_domain<start_in<Ascii>, Ascii>);
  core.set(NVTX_CBID_CORE_RangeStartW, &in_default_domain<start_in<Wide>, Wide>);
  core.set(NVTX_CBID_CORE_RangeStartEx, &in_default_domain<start_in<Event>, Event>);
  core.set(
      NVTX_CBID_CORE_RangeEnd, +[](nvtxRangeId_t id) { end_in(nullptr, id); });

  FunctionTable domains(*callbacks, NVTX_CB_MODULE_CORE2);
  domains.set(NVTX_CBID_CORE2_DomainCreateA, &handle_for<nvtxDomainHandle_t, Ascii>);
  domains.set(NVTX_CBID_CORE2_DomainCreateW, &handle_for<nvtxDomainHandle_t, Wide>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, &register_string<Ascii>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, &register_string<Wide>);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, &push_in<Event>);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, &pop_in);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, &start_in<Event>);
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, &end_in);
  return true;
}

}  // namespace numtrace::cuda
