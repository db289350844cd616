#include <cornu/callbacks/support/frequency.h>
#include <cornu/core/format.h>

namespace cornu::callbacks {

Frequency::Frequency(const Config& config) {
  if (config == "epoch") return;
  if (config == "batch") batches_ = 1;
  if (config.is_number()) batches_ = config.as_int();
  if (batches_ <= 0) fail(R"(a frequency must be "epoch", "batch" or a positive number of batches, got {})", config);
}

}  // namespace cornu::callbacks
