#pragma once

#include <sys/syscall.h>
#include <unistd.h>

namespace numtrace {

// glibc has gettid() only from 2.30 on, and packages run on 2.28.
inline pid_t kernel_thread_id() { return static_cast<pid_t>(syscall(SYS_gettid)); }

}  // namespace numtrace
