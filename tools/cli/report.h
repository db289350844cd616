#pragma once
// What a run leaves behind: its report, its plot, its profile and its output file.

#include <cornu/core/profile.h>
#include <cornu/tools/cli/commands.h>
#include <cornu/trainer/history.h>

#include <initializer_list>

namespace cornu::cli {

/// Throws unless the output has one of the extensions, and each file of the request can be written without
/// replacing another, or data that the request reads.
void check_destinations(const Request& request, std::initializer_list<std::string_view> extensions);

/// Reports as JSON. Each also names the mode and the backend.
std::string fit_report(const History& history);
std::string evaluate_report(const Logs& results);
std::string predict_report(int64_t samples);

/// Calls `save_output` and writes the report and the plot, if the request asks for them. If one fails, all stay as
/// they were.
void write_destinations(const Request& request, const std::string& report, FunctionRef<void()> save_output,
                        const std::string& plot = {});

/// Times the kernels from now until `stop`, if the request asks for that.
class RunProfile {
 public:
  explicit RunProfile(const Request& request);

  void stop();
  /// Prints the table and writes the trace.
  void write() const;

 private:
  std::string trace_;
  std::optional<Profiler> profiler_;
  Profile profile_;
};

/// A line for each entry, on standard output.
void print_results(const Logs& results);

}  // namespace cornu::cli
