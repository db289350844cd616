#include <cornu/core/distribution/group.h>
#include <cornu/core/format.h>
#include <cornu/core/io/atomic_file.h>
#include <cornu/core/log.h>
#include <cornu/core/settings.h>
#include <cornu/tools/cli/report.h>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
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

struct Destination {
  std::string role;
  std::string path;
  /// Whether it may replace the model that was read.
  bool holds_model = false;
};

std::vector<Destination> destinations_of(const Request& request) {
  std::vector<Destination> all{{"the output", request.output, request.output.ends_with(".keras")},
                               {"the report", request.report},
                               {"the plot", request.plot},
                               {"the trace", request.trace}};
  for (const auto& [name, arguments] : request.callbacks) {
    for (const std::string_view key : {"filename", "filepath"}) {
      const Config* path = arguments.find(key);
      if (path != nullptr && path->is_string()) all.push_back({name, path->as_string(), key == "filepath"});
    }
  }
  return all;
}

}  // namespace

void check_destinations(const Request& request, std::initializer_list<std::string_view> extensions) {
  const auto fits = [&](std::string_view extension) { return request.output.ends_with(extension); };
  if (!request.output.empty() && std::ranges::none_of(extensions, fits)) {
    fail("{}: the name of the output must end in {}", request.output, join(extensions, " or "));
  }
  if (!request.plot.empty() && !request.plot.ends_with(".svg"))
    fail("{}: the name of the plot must end in .svg", request.plot);
  const std::vector<Destination> destinations = destinations_of(request);
  for (const Destination& destination : destinations) {
    const auto& [role, path, holds_model] = destination;
    for (const SampleFiles& files : {request.samples, request.validation}) {
      for (const std::string& input : {files.x, files.y, files.sample_weight, files.table}) {
        if (is_same_file(path, input)) fail("{}: writing it would replace the data that is read from it", path);
      }
    }
    if (holds_model) continue;
    const auto clashes = [&](const Destination& other) {
      return &other != &destination && is_same_file(path, other.path);
    };
    if (is_same_file(path, request.model) || std::ranges::any_of(destinations, clashes)) {
      fail("{}: {} needs a file of its own", path, role);
    }
  }
  // A callback makes its own folders, and checks its own files.
  for (const std::string& path : {request.output, request.report, request.plot, request.trace}) {
    if (!path.empty() && !distribution::is_follower()) io::require_writable(path);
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

void write_destinations(const Request& request, const std::string& report, FunctionRef<void()> save_output,
                        const std::string& plot) {
  if (distribution::is_follower()) return;
  // The small files take their space first, and their places last.
  std::optional<io::AtomicFile> report_file;
  std::optional<io::AtomicFile> plot_file;
  if (!request.report.empty()) report_file.emplace(request.report).write(report);
  if (!request.plot.empty()) plot_file.emplace(request.plot).write(plot);
  save_output();
  if (report_file) report_file->commit();
  if (plot_file) plot_file->commit();
}

RunProfile::RunProfile(const Request& request) : trace_(request.trace) {
  if (!request.profile || distribution::is_follower()) return;
  if (trace_.empty()) {
    profiler_.emplace(0);
  } else {
    profiler_.emplace();
  }
}

void RunProfile::stop() {
  if (profiler_) profile_ = profiler_->stop();
}

void RunProfile::write() const {
  if (!profiler_) return;
  write_log(LogLevel::Output, "\n" + profile_.table());
  if (!trace_.empty()) profile_.save_trace(trace_);
}

void print_results(const Logs& results) {
  for (size_t i = 0; i < results.size(); ++i) {
    std::string line = results.names()[i] + ":";
    for (const double value : results.values(i)) line += std::isnan(value) ? " nan" : strformat(" {:.7g}", value);
    write_log(LogLevel::Output, line + "\n");
  }
}

}  // namespace cornu::cli
