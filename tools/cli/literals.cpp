#include <cornu/tools/cli/literals.h>

#include <charconv>

namespace cornu::cli {
namespace {

template <class T>
std::optional<Config> parse_whole_text(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional<Config>(value) : std::nullopt;
}

}  // namespace

std::optional<Config> parse_literal(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  if (text == "true" || text == "True") return Config(true);
  if (text == "false" || text == "False") return Config(false);
  if (text == "null" || text == "None") return Config();
  if (std::optional<Config> integer = parse_whole_text<int64_t>(text)) return integer;
  return parse_whole_text<double>(text);
}

}  // namespace cornu::cli
