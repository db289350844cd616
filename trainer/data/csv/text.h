#pragma once
// From a text file's bytes to UTF-8, and the comparison of names.

#include <cornu/core/io/input_file.h>

#include <string>
#include <string_view>

namespace cornu::data::csv {

/// The content as UTF-8 without a byte-order mark, from UTF-8, UTF-16, UTF-32 or else Windows-1252.
std::string decode_text(const io::InputFile& file);

/// Without the spaces, tabs and no-break spaces at its ends.
std::string_view trim(std::string_view text);
/// Trimmed, with accents composed, and with one plain space for each run of white space.
std::string tidy(std::string_view text);
/// A key under which texts that differ only in letter case or in the form of their characters are equal.
std::string fold(std::string_view text);
/// In quotes and cut to a length that suits a message.
std::string excerpt(std::string_view text);

}  // namespace cornu::data::csv
