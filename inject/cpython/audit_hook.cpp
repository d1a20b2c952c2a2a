// Python allocates a block for each hook, and frees it at exit. By then `-X dev` or PYTHONMALLOC
// may have installed another allocator, which aborts on a foreign block. So we keep ours from being
// freed.

#include "inject/cpython/audit_hook.h"

#include <string_view>

namespace numtrace::python {
namespace {

constexpr int kRawDomain = 0;  // PYMEM_DOMAIN_RAW

AuditHook early_hook = nullptr;
Allocator python_allocator;
void* hook_block = nullptr;

void* allocate_hook_block(void* context, size_t size) {
  return hook_block = python_allocator.malloc(context, size);
}

void free_other_blocks(void* context, void* block) {
  if (block != hook_block) python_allocator.free(context, block);
}

int on_early_event(const char* event, Object* arguments, void* unused) {
  if (std::string_view(event) == "cpython._PySys_ClearAuditHooks") {
    api.PyMem_GetAllocator(kRawDomain, &python_allocator);
    Allocator sparing = python_allocator;
    sparing.free = free_other_blocks;
    api.PyMem_SetAllocator(kRawDomain, &sparing);
  }
  return early_hook(event, arguments, unused);
}

}  // namespace

void add_early_audit_hook(AuditHook hook) {
  early_hook = hook;
  api.PyMem_GetAllocator(kRawDomain, &python_allocator);
  Allocator watching = python_allocator;
  watching.malloc = allocate_hook_block;
  api.PyMem_SetAllocator(kRawDomain, &watching);
  api.PySys_AddAuditHook(on_early_event, nullptr);
  api.PyMem_SetAllocator(kRawDomain, &python_allocator);
}

}  // namespace numtrace::python
