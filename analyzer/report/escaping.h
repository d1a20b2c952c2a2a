#pragma once

// Text from traces, made safe for each kind of document.

#include <cstddef>
#include <string>
#include <string_view>

namespace numtrace {

// Printable, with "..." in place of what comes after `most` bytes. Kernel names of C++ templates
// run to kilobytes, and reports have sizes to keep to.
std::string clipped(std::string_view text, size_t most = 600);

// For content and quoted attributes, in XML and HTML.
std::string markup_text(std::string_view text);

// For the middle of a line. Whatever is not an everyday word or number becomes a code span, the
// only place where forges make no links, mentions or emoji of their own.
std::string markdown_text(std::string_view text);

// `lines` must be printable.
std::string markdown_block(std::string_view lines);

}  // namespace numtrace
