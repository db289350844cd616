#pragma once
// What a run leaves behind: its report and its output file.

#include <cornu/tools/cli/commands.h>
#include <cornu/trainer/history.h>

#include <initializer_list>

namespace cornu::cli {

/// Throws unless the output has one of the extensions, and it and the report can be written without replacing data
/// that the request reads.
void check_destinations(const Request& request, std::initializer_list<std::string_view> extensions);

/// Reports as JSON. Each also names the mode and the backend.
std::string fit_report(const History& history);
std::string evaluate_report(const Logs& results);
std::string predict_report(int64_t samples);

/// Calls `save_output` and writes the report, if the request asks for one. If either fails, both files stay as they
/// were.
void write_destinations(const Request& request, const std::string& report, FunctionRef<void()> save_output);

/// A line for each entry, on standard output.
void print_results(const Logs& results);

}  // namespace cornu::cli
