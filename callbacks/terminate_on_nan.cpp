#include <cornu/callbacks/terminate_on_nan.h>
#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/trainer/trainer.h>

#include <cmath>

namespace cornu::callbacks {
namespace {

const Registration kTerminateOnNan([] { register_builtin<TerminateOnNaN>("keras.callbacks", "TerminateOnNaN"); });

}  // namespace

void TerminateOnNaN::on_train_batch_end(int64_t batch, const Logs& logs) {
  if (!logs.contains("loss") || std::isfinite(logs["loss"])) return;
  const std::string message = strformat("TerminateOnNaN: the loss is {} at batch {}, so training stops",
                                        std::isnan(logs["loss"]) ? "NaN" : "infinite", batch);
  if (options_.raise_error) throw StateError(message);
  write_log(LogLevel::Warning, message);
  model().stop_training = true;
}

}  // namespace cornu::callbacks
