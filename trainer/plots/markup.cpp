#include <cornu/core/format.h>
#include <cornu/trainer/plots/markup.h>

#include <utf8proc.h>

namespace cornu::plots {

std::string escape_markup(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    utf8proc_int32_t code = -1;
    const auto read = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
    const size_t length = read > 0 ? static_cast<size_t>(read) : 1;
    if (code < ' ' || code == 0xFFFE || code == 0xFFFF) {
      escaped += "\uFFFD";
    } else if (std::string_view("<>&\"'").find(text.front()) != std::string_view::npos) {
      escaped += strformat("&#{};", code);
    } else {
      escaped += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  return escaped;
}

}  // namespace cornu::plots
