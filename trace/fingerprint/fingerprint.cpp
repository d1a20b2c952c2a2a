#include "trace/fingerprint/fingerprint.h"

namespace numtrace {

Fingerprint fingerprint(const TensorView& tensor, int /*threads*/) {
  return reference_fingerprint(tensor);
}

}  // namespace numtrace
