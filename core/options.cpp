#include <cornu/core/format.h>
#include <cornu/core/options.h>

#include <algorithm>

namespace cornu {
namespace {

bool meets_rule(const Config& value, const Rule& rule) {
  if (value.is_null()) return true;
  if (value.is_list()) {
    return std::all_of(value.items().begin(), value.items().end(),
                       [&](const Config& item) { return meets_rule(item, rule); });
  }
  if (rule.test != nullptr) return rule.test(value);
  // Every second piece between the quotes is a choice.
  std::string_view rest = rule.allowed;
  for (bool quoted = false; value.is_string(); quoted = !quoted) {
    const size_t end = rest.find('"');
    if (end == std::string_view::npos) break;
    if (quoted && rest.substr(0, end) == value.as_string()) return true;
    rest.remove_prefix(end + 1);
  }
  return false;
}

}  // namespace

void check_argument(std::string_view owner, std::string_view name, const Config& value, const Rule& rule) {
  if (!meets_rule(value, rule)) fail("{}: {} must be {}, got {}", owner, name, rule.allowed, value);
}

ConfigReader::ConfigReader(Config config) : rest_(std::move(config)) { rest_.keys(); }

ConfigReader& ConfigReader::allow(std::initializer_list<Config::Entry> inert) {
  for (const auto& [key, harmless] : inert) {
    const std::optional<Config> value = rest_.take(key);
    if (value && *value != harmless) fail("{} is supported only as {}, got {}", key, harmless, *value);
  }
  return *this;
}

ConfigReader& ConfigReader::ignore(std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) rest_.take(key);
  return *this;
}

void ConfigReader::finish() const {
  if (!rest_.keys().empty()) fail(R"(unknown argument "{}")", join(rest_.keys(), R"(", ")"));
}

bool ConfigReader::consume(std::string_view key, FunctionRef<void(const Config&)> read) {
  const std::optional<Config> value = rest_.take(key);
  if (!value) return false;
  try {
    read(*value);
  } catch (Error& error) {
    error.add_subject(key);
    throw;
  }
  return true;
}

void ConfigReader::throw_missing(std::string_view key) { fail(R"(the argument "{}" is missing)", key); }

}  // namespace cornu
