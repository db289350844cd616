#pragma once

#include <cornu/trainer/logs.h>

#include <chrono>
#include <cstdint>
#include <optional>

namespace cornu {

/// Wall time since it was made.
class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// The progress of one epoch or evaluation. On a terminal it is a line that is redrawn. Anywhere else it is plain
/// lines: one at the end, and one now and then if that is long in coming.
class ProgressBar {
 public:
  /// `verbose` is as in `fit`. `columns` is the terminal's width, or nothing if this is no terminal.
  ProgressBar(int verbose, std::optional<int64_t> total, std::optional<size_t> columns = terminal_columns());
  /// Ends a line that an exception cut short.
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  /// Says that so many steps were taken before this was made, and so took none of its time.
  void start_from(int64_t steps) { first_step_ = steps; }
  /// Whether it is time for `update`. Asking is cheap enough for every step.
  bool due() const { return verbose_ == 1 && watch_.seconds() >= next_update_; }
  void update(int64_t steps, const Logs& logs);
  /// Wipes the line, so that a callback or a warning can write.
  void clear();
  void finish(int64_t steps, const Logs& logs);

 private:
  static std::optional<size_t> terminal_columns();
  std::string line(int64_t steps, int64_t total, double seconds_shown, const Logs& logs) const;

  int verbose_;
  std::optional<int64_t> total_;
  std::optional<size_t> columns_;
  Stopwatch watch_;
  int64_t first_step_ = 0;
  double next_update_;
  bool line_open_ = false;
};

}  // namespace cornu
