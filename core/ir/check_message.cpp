#include <cornu/core/format.h>
#include <cornu/core/ir/check_message.h>

namespace cornu::ir {

std::string check_message(const attr::Message& message, DType dtype, const void* element) {
  const std::string value =
      with_type(dtype, [&]<class T>(T) { return strformat("{}", *static_cast<const T*>(element)); });
  // Not a format string: the text may hold a user's names, and those may hold braces.
  std::string text = message.text;
  for (size_t at = text.find("{}"); at != std::string::npos; at = text.find("{}", at + value.size())) {
    text.replace(at, 2, value);
  }
  return text;
}

}  // namespace cornu::ir
