#pragma once

#include <cstdint>
#include <vector>

#include "trace/fingerprint/fingerprint.h"

namespace numtrace {

// Visits a view's elements in row-major order.
class ElementCursor {
 public:
  explicit ElementCursor(const TensorView& view)
      : view_(view), size_(dtype_info(view.dtype).size), index_(view.rank) {}

  // Bytes from the view's first element.
  int64_t next() {
    const int64_t current = offset_;
    for (size_t axis = view_.rank; axis-- > 0;) {
      offset_ += view_.strides[axis];
      if (++index_[axis] < view_.sizes[axis]) break;
      offset_ -= view_.strides[axis] * view_.sizes[axis];
      index_[axis] = 0;
    }
    return current * size_;
  }

 private:
  TensorView view_;
  int64_t size_;
  int64_t offset_ = 0;
  std::vector<int64_t> index_;
};

}  // namespace numtrace
