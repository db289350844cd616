#pragma once

#include <string>
#include <string_view>

namespace cornu::plots {

/// Any bytes as the text of an XML element or attribute. What XML can't hold becomes U+FFFD.
std::string escape_markup(std::string_view text);

}  // namespace cornu::plots
