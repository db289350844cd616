#include <cornu/core/error.h>

namespace cornu {

void Error::add_subject(std::string_view subject) { message_.insert(0, std::string(subject).append(": ")); }

void Error::add_context(std::string_view line) { message_.append("\n  ").append(line); }

}  // namespace cornu
