#pragma once

// Walks the calling thread's Python frames without the GIL. They cannot change meanwhile, since
// only this thread runs them.

#include <cstdint>

#include "inject/cpython/api.h"
#include "util/symbol.h"

namespace numtrace::python {

// Byte offsets, found and checked at start-up by _numtrace/frame_layout.py.
struct FrameLayout {
  int64_t thread_frame;    // In the thread state: the current frame, or what points to it,
  int64_t indirect_frame;  // in which case it is here in that; otherwise -1.
  int64_t code;
  int64_t previous;
  int64_t instruction;        // Not needed from Python 3.12 on.
  int64_t first_instruction;  // In a code object; -1 where frames hold an index, not a pointer.
  int64_t first_local;
  int64_t frame_object;  // -1 where a frame is its own object.
  int64_t trace_lines;   // In a frame object.
  int64_t file_name;     // In a code object.
  int64_t function_name;
  int64_t code_type;  // The address of the type, and where an object holds it.
  int64_t object_type;
};

inline FrameLayout frame_layout{};

// Marks a frame when stored in `f_trace_lines`. Like the default of 1 it counts as true, so
// debuggers behave as before.
inline constexpr char kFrameMark = 2;

inline void mark_frame(Object* frame) {
  reinterpret_cast<char*>(frame)[frame_layout.trace_lines] = kFrameMark;
}

class Frame {
 public:
  // False on a thread that is running no Python.
  static Frame current() {
    const void* holder =
        api.Py_IsInitialized() != 0 ? api.PyGILState_GetThisThreadState() : nullptr;
    if (holder != nullptr) holder = field_at<const void*>(holder, frame_layout.thread_frame);
    if (holder != nullptr && frame_layout.indirect_frame >= 0) {
      holder = field_at<const void*>(holder, frame_layout.indirect_frame);
    }
    return Frame(holder);
  }

  Frame() = default;
  explicit operator bool() const { return frame_ != nullptr; }
  bool operator==(const Frame&) const = default;
  [[nodiscard]] Frame previous() const {
    return Frame(field_at<const void*>(frame_, frame_layout.previous));
  }

  // Null in the frames that the interpreter puts between C and Python.
  [[nodiscard]] Object* code() const {
    Object* code = reference(frame_layout.code);
    const bool is_code = code != nullptr && field_at<int64_t>(code, frame_layout.object_type) ==
                                                frame_layout.code_type;
    return is_code ? code : nullptr;
  }
  // Bytes into the code.
  [[nodiscard]] int instruction() const {
    // In free-threaded Python, each thread runs a copy of the code that only Python can find.
    if (api.PyUnstable_InterpreterFrame_GetLasti != nullptr)
      return api.PyUnstable_InterpreterFrame_GetLasti(frame_);
    if (frame_layout.first_instruction < 0)
      return 2 * field_at<int>(frame_, frame_layout.instruction);
    return static_cast<int>(field_at<intptr_t>(frame_, frame_layout.instruction) -
                            reinterpret_cast<intptr_t>(code()) - frame_layout.first_instruction);
  }
  [[nodiscard]] int line() const { return api.PyCode_Addr2Line(code(), instruction()); }
  [[nodiscard]] Object* first_local() const { return reference(frame_layout.first_local); }

  // Whether `mark_frame` was called, which tells a call that we have met from a new call whose
  // frame lies at the same address.
  [[nodiscard]] bool is_marked() const {
    const void* object = frame_layout.frame_object < 0
                             ? frame_
                             : field_at<const void*>(frame_, frame_layout.frame_object);
    return object != nullptr && field_at<char>(object, frame_layout.trace_lines) == kFrameMark;
  }

 private:
  explicit Frame(const void* frame) : frame_(frame) {}

  // From 3.14 on, the low bits are tags.
  [[nodiscard]] Object* reference(int64_t offset) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<Object*>(field_at<uintptr_t>(frame_, offset) & ~uintptr_t{3});
  }

  const void* frame_ = nullptr;
};

inline Object* file_name_of(Object* code) {
  return field_at<Object*>(code, frame_layout.file_name);
}
inline Object* function_name_of(Object* code) {
  return field_at<Object*>(code, frame_layout.function_name);
}

}  // namespace numtrace::python
