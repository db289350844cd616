#include <cornu/core/distribution/group.h>
#include <cornu/core/fork.h>
#include <cornu/core/lasting.h>
#include <cornu/core/log.h>

#include <unistd.h>

#include <cstdio>
#include <mutex>
#include <string>
#include <utility>

namespace cornu {
namespace {

struct LogState {
  std::recursive_mutex mutex;  // A sink may itself call into the library.
  LogSink sink;
};

LogState& log_state() { return lasting<LogState>(); }

void write_standard(LogLevel level, std::string_view text) {
  std::FILE* stream = level == LogLevel::Output ? stdout : stderr;
  std::string line(text);
  if (level == LogLevel::Warning) line.insert(0, "cornu: warning: ").push_back('\n');
  // There is nowhere to report that a report failed.
  static_cast<void>(std::fwrite(line.data(), 1, line.size(), stream));
  static_cast<void>(std::fflush(stream));
}

}  // namespace

LogSink set_log_sink(LogSink sink) {
  const Lock lock(log_state().mutex);
  return std::exchange(log_state().sink, std::move(sink));
}

void write_log(LogLevel level, std::string_view text) {
  if (distribution::is_follower()) return;
  const Lock lock(log_state().mutex);
  if (log_state().sink) {
    log_state().sink(level, text);
  } else {
    write_standard(level, text);
  }
}

bool log_is_terminal() {
  const Lock lock(log_state().mutex);
  return !log_state().sink && isatty(STDERR_FILENO) == 1;
}

}  // namespace cornu
