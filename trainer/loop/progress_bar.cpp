#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/trainer/loop/progress_bar.h>

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <exception>
#include <utility>

namespace cornu {
namespace {

constexpr double kRedrawSeconds = 0.1;
constexpr double kLogLineSeconds = 30;
constexpr int64_t kBarCells = 20;
constexpr std::string_view kWipeLine = "\r\033[K";

std::string step_time(double seconds) {
  if (seconds >= 1) return strformat("{:.0f}s/step", seconds);
  if (seconds >= 1e-3) return strformat("{:.0f}ms/step", seconds * 1e3);
  return strformat("{:.0f}us/step", seconds * 1e6);
}

}  // namespace

std::optional<size_t> ProgressBar::terminal_columns() {
  if (!log_is_terminal()) return std::nullopt;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

ProgressBar::ProgressBar(int verbose, std::optional<int64_t> total, std::optional<size_t> columns)
    : verbose_(verbose), total_(total), columns_(columns), next_update_(columns ? 0 : kLogLineSeconds) {}

ProgressBar::~ProgressBar() {
  if (!line_open_) return;
  try {
    write_log(LogLevel::Progress, "\n");
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a sink's failure must not hide the first one
  }
}

std::string ProgressBar::line(int64_t steps, int64_t total, double seconds_shown, const Logs& logs) const {
  const std::string end = total > 0 ? std::to_string(total) : "?";
  std::string text = strformat("{:>{}}/{}", steps, end.size(), end);
  if (columns_ && verbose_ == 1 && total > 0) {
    const auto filled = static_cast<size_t>(std::min(steps, total) * kBarCells / total);
    text += strformat(" [{:<{}}] ", std::string(filled, '='), kBarCells);
  } else {
    text += " - ";
  }
  text += strformat("{:.0f}s - {}", seconds_shown,
                    step_time(watch_.seconds() / static_cast<double>(std::max<int64_t>(steps - first_step_, 1))));
  return logs.empty() ? text : text + " - " + to_string(logs);
}

void ProgressBar::update(int64_t steps, const Logs& logs) {
  const double elapsed = watch_.seconds();
  next_update_ = elapsed + (columns_ ? kRedrawSeconds : kLogLineSeconds);
  if (!columns_) {
    write_log(LogLevel::Progress, line(steps, total_.value_or(0), elapsed, logs) + "\n");
    return;
  }
  const double steps_left = static_cast<double>(std::max<int64_t>(total_.value_or(0) - steps, 0));
  const double shown =
      total_ ? elapsed * steps_left / static_cast<double>(std::max<int64_t>(steps - first_step_, 1)) : elapsed;
  // A line that wrapped could not be wiped.
  const std::string text = line(steps, total_.value_or(0), shown, logs).substr(0, *columns_ - 1);
  write_log(LogLevel::Progress, std::string(kWipeLine) + text);
  line_open_ = true;
}

void ProgressBar::clear() {
  if (std::exchange(line_open_, false)) write_log(LogLevel::Progress, kWipeLine);
}

void ProgressBar::finish(int64_t steps, const Logs& logs) {
  if (verbose_ == 0) return;
  clear();
  write_log(LogLevel::Progress, line(steps, total_.value_or(steps), watch_.seconds(), logs) + "\n");
}

}  // namespace cornu
