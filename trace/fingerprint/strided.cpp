#include "trace/fingerprint/strided.h"

namespace numtrace::fp {

Strided::Strided(const TensorView& tensor) : data(static_cast<const char*>(tensor.data)) {
  const DTypeInfo& info = dtype_info(tensor.dtype);
  const int64_t parts = info.scalar == tensor.dtype ? 1 : 2;
  scalar = info.scalar;
  scalar_size = info.size / parts;
  count = parts;
  if (parts > 1) extents[rank++] = {parts, 1};
  for (size_t d = tensor.rank; d-- > 0 && count != 0;) {
    const Extent extent{tensor.sizes[d], tensor.strides[d] * parts};
    count *= extent.size;
    if (extent.size <= 1) continue;
    if (rank > 0 && extent.stride == extents[rank - 1].size * extents[rank - 1].stride) {
      extents[rank - 1].size *= extent.size;
    } else if (rank < kMaxRank) {
      extents[rank++] = extent;
    }
  }
  if (count == 0 || (rank == 1 && extents[0].stride == 1)) rank = 0;
}

}  // namespace numtrace::fp
