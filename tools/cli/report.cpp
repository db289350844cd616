#include <cornu/core/format.h>
#include <cornu/core/io/atomic_file.h>
#include <cornu/core/log.h>
#include <cornu/core/settings.h>
#include <cornu/tools/cli/report.h>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>

namespace cornu::cli {
namespace {

/// It writes a number that is not finite as null.
using Json = nlohmann::ordered_json;

Json entry_of(const Logs& logs, size_t index) {
  const std::span<const double> values = logs.values(index);
  return values.size() == 1 ? Json(values[0]) : Json(std::vector(values.begin(), values.end()));
}

std::string with_setting(Json report) {
  report["mode"] = to_string(default_mode());
  report["backend"] = backend_name();
  return report.dump(2) + "\n";
}

bool is_same_file(const std::string& a, const std::string& b) {
  if (a.empty() || b.empty()) return false;
  const auto resolved = [](const std::string& path) {
    std::error_code error;
    const std::filesystem::path result = std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
    return error ? std::filesystem::path(path) : result;
  };
  return resolved(a) == resolved(b);
}

}  // namespace

void check_destinations(const Request& request, std::initializer_list<std::string_view> extensions) {
  const auto fits = [&](std::string_view extension) { return request.output.ends_with(extension); };
  if (!request.output.empty() && std::ranges::none_of(extensions, fits)) {
    fail("{}: the name of the output must end in {}", request.output, join(extensions, " or "));
  }
  for (const std::string& path : {request.output, request.report}) {
    if (path.empty()) continue;
    for (const SampleFiles& files : {request.samples, request.validation}) {
      for (const std::string& input : {files.x, files.y, files.sample_weight, files.table}) {
        if (is_same_file(path, input)) fail("{}: writing it would replace the data that is read from it", path);
      }
    }
    io::require_writable(path);
  }
  if (is_same_file(request.report, request.model) || is_same_file(request.report, request.output)) {
    fail("{}: the report needs a file of its own", request.report);
  }
}

std::string fit_report(const History& history) {
  Json by_name = Json::object();
  for (const Logs& logs : history.logs) {
    for (size_t i = 0; i < logs.size(); ++i) by_name[logs.names()[i]].push_back(entry_of(logs, i));
  }
  return with_setting({{"history", by_name}, {"epoch_seconds", history.epoch_seconds}, {"steps", history.steps}});
}

std::string evaluate_report(const Logs& results) {
  Json by_name = Json::object();
  for (size_t i = 0; i < results.size(); ++i) by_name[results.names()[i]] = entry_of(results, i);
  return with_setting({{"results", by_name}});
}

std::string predict_report(int64_t samples) { return with_setting({{"samples", samples}}); }

void write_destinations(const Request& request, const std::string& report, FunctionRef<void()> save_output) {
  // The report takes its space first, and its place last.
  std::optional<io::AtomicFile> file;
  if (!request.report.empty()) file.emplace(request.report).write(report);
  save_output();
  if (file) file->commit();
}

void print_results(const Logs& results) {
  for (size_t i = 0; i < results.size(); ++i) {
    std::string line = results.names()[i] + ":";
    for (const double value : results.values(i)) line += strformat(" {:.7g}", value);
    write_log(LogLevel::Output, line + "\n");
  }
}

}  // namespace cornu::cli
