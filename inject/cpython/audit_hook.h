#pragma once

#include "inject/cpython/api.h"

namespace numtrace::python {

using AuditHook = int (*)(const char* event, Object* arguments, void* unused);

// PySys_AddAuditHook for a Python that is not configured yet. It takes one hook only.
void add_early_audit_hook(AuditHook hook);

}  // namespace numtrace::python
