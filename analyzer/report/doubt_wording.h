#pragma once

// The sentences for what was not compared, and for what is worth knowing.

#include <string>
#include <vector>

#include "analyzer/result.h"

namespace numtrace {

std::string sentence(const Doubt& doubt);
std::string sentence(const Remark& remark);
std::string sentence(const UncomparedOp& entry);

template <class T>
std::vector<std::string> sentences(const std::vector<T>& items) {
  std::vector<std::string> lines;
  lines.reserve(items.size());
  for (const T& item : items) lines.push_back(sentence(item));
  return lines;
}

}  // namespace numtrace
