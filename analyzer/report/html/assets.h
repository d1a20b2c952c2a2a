#pragma once

// The files beside this one, as the build embeds them.

#include <string_view>

namespace numtrace {

std::string_view page_template();  // Its {fields} are for fmt.
std::string_view page_style();
std::string_view page_script();

}  // namespace numtrace
