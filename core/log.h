#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace cornu {

/// What a piece of output is for.
enum class LogLevel : uint8_t {
  Progress,  ///< Progress bars, as raw text with their own line ends. Standard error by default.
  Output,    ///< Text that the program asked for, such as `summary()`, with its line ends. Standard output by default.
  Warning,   ///< One message, without a line end. Standard error by default.
};

/// Receives all that the library writes. Calls are serialised.
using LogSink = std::function<void(LogLevel, std::string_view)>;

/// Replaces the sink and returns the one before. An empty sink is the default one.
LogSink set_log_sink(LogSink sink);

/// Writes to the sink, except on a rank of a DataParallel other than 0.
void write_log(LogLevel level, std::string_view text);

/// Whether progress goes to a terminal, where a line can be redrawn. False under a user's sink.
bool log_is_terminal();

}  // namespace cornu
