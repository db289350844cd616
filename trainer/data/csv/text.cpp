#include <cornu/core/format.h>
#include <cornu/trainer/data/csv/text.h>

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>

namespace cornu::data::csv {
namespace {

using namespace std::string_view_literals;

/// The line on which `before` ends, counted from 1.
int64_t line_after(std::string_view before) {
  return 1 + std::max(std::ranges::count(before, '\n'), std::ranges::count(before, '\r'));
}

/// The length of the longest start of `text` that is UTF-8.
size_t utf8_length(std::string_view text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  size_t at = 0;
  while (at < text.size()) {
    utf8proc_int32_t code = 0;
    const auto step = bytes[at] < 0x80 ? 1 : utf8proc_iterate(bytes + at, std::ssize(text.substr(at)), &code);
    if (step < 0) break;
    at += static_cast<size_t>(step);
  }
  return at;
}

std::string transcode(std::string& bytes, const char* encoding, const std::string& file) {
  std::string text(3 * bytes.size(), '\0');  // No character of one byte takes more than three in UTF-8.
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    fail<FileError>("{}: this system cannot convert {} text; save the file as UTF-8", file, encoding);
  }
  char* from = bytes.data();
  char* to = text.data();
  size_t from_left = bytes.size();
  size_t to_left = text.size();
  iconv(converter, &from, &from_left, &to, &to_left);
  iconv_close(converter);
  text.resize(text.size() - to_left);
  if (from_left > 0) {
    fail<FileError>("{}, line {}: not valid {} text: the file is cut off or damaged, or no CSV table", file,
                    line_after(text), encoding);
  }
  return text;
}

/// The name of an encoding with more than a byte for each character, or null.
const char* wide_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
  if (bytes.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
  if (bytes.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (bytes.starts_with("\xFE\xFF")) return "UTF-16BE";
  // Without a mark, UTF-16 shows in the zero byte that goes with each digit and separator.
  bytes = bytes.substr(0, 4096);
  std::array<size_t, 2> zeros{};
  for (size_t i = 0; i < bytes.size(); ++i) zeros[i % 2] += bytes[i] == 0 ? 1 : 0;
  if (zeros[1] > zeros[0] + (bytes.size() / 4)) return "UTF-16LE";
  if (zeros[0] > zeros[1] + (bytes.size() / 4)) return "UTF-16BE";
  return nullptr;
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
}

/// Text that is not UTF-8, as an argument of a program may be, stays as it is.
std::string normalize(std::string_view text, int options) {
  utf8proc_uint8_t* mapped = nullptr;
  const auto length = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &mapped,
                                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | options));
  const std::unique_ptr<void, decltype(&std::free)> owner(mapped, std::free);
  if (length == UTF8PROC_ERROR_NOMEM) throw std::bad_alloc();
  return length < 0 ? std::string(text) : std::string(reinterpret_cast<char*>(mapped), static_cast<size_t>(length));
}

// With the no-break space, its narrow form, the thin space and the ideographic space.
constexpr std::array kSpaces{" "sv, "\t"sv, "\r"sv, "\n"sv, "\u00A0"sv, "\u202F"sv, "\u2009"sv, "\u3000"sv};

bool is_visible_ascii(char c) { return c > ' ' && c <= '~'; }

size_t leading_space(std::string_view text) {
  if (text.empty() || is_visible_ascii(text.front())) return 0;
  const auto* found = std::ranges::find_if(kSpaces, [&](std::string_view space) { return text.starts_with(space); });
  return found == kSpaces.end() ? 0 : found->size();
}

size_t trailing_space(std::string_view text) {
  if (text.empty() || is_visible_ascii(text.back())) return 0;
  const auto* found = std::ranges::find_if(kSpaces, [&](std::string_view space) { return text.ends_with(space); });
  return found == kSpaces.end() ? 0 : found->size();
}

}  // namespace

std::string decode_text(const io::InputFile& file) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  std::string text = file.head(file.size());
  if (const char* encoding = wide_encoding(text)) {
    text = transcode(text, encoding, file.name());
  } else if (const size_t valid = utf8_length(text); valid < text.size()) {
    // Text that has been UTF-8 so far is not Windows-1252: reading it so would garble the labels before this point.
    const std::string_view before = std::string_view(text).substr(0, valid);
    if (!is_ascii(before)) {
      fail<FileError>("{}, line {}: the text is UTF-8 up to here, but then is not", file.name(), line_after(before));
    }
    text = transcode(text, "WINDOWS-1252", file.name());
  }
  if (text.starts_with(kMark)) text.erase(0, kMark.size());
  if (text.ends_with('\x1A')) text.pop_back();  // The end mark of DOS.
  if (const size_t zero = text.find('\0'); zero != std::string::npos) {
    fail<FileError>("{}, line {}: holds a zero byte, so it is damaged or no CSV table", file.name(),
                    line_after(std::string_view(text).substr(0, zero)));
  }
  return text;
}

std::string_view trim(std::string_view text) {
  while (const size_t length = leading_space(text)) text.remove_prefix(length);
  while (const size_t length = trailing_space(text)) text.remove_suffix(length);
  return text;
}

std::string tidy(std::string_view text) {
  std::string result;
  for (text = trim(text); !text.empty();) {
    const size_t space = leading_space(text);
    if (space == 0 || !result.ends_with(' ')) result += space == 0 ? text.front() : ' ';
    text.remove_prefix(std::max<size_t>(space, 1));
  }
  return is_ascii(result) ? result : normalize(result, 0);
}

std::string fold(std::string_view text) {
  return normalize(tidy(text), UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
}

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 40;
  std::string shown(text.substr(0, utf8_length(text.substr(0, kLongest))));
  std::ranges::replace_if(shown, [](char c) { return static_cast<unsigned char>(c) < ' '; }, ' ');
  return strformat("\"{}{}\"", shown, shown.size() < text.size() ? "..." : "");
}

}  // namespace cornu::data::csv
