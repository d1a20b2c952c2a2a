#pragma once

#include <string>

#include "analyzer/result.h"

namespace numtrace {

struct TextStyle {
  bool colour = false;
  bool everything = false;  // Otherwise what does not fit a screen is folded.
};

std::string text_report(const Result& result, TextStyle style);

// The listing of every compared output.
std::string pair_heading();
std::string pair_line(const PairRow& row);

}  // namespace numtrace
