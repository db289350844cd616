#include <cornu/callbacks/lambda_callback.h>
#include <cornu/core/error.h>
#include <cornu/core/registry.h>

namespace cornu::callbacks {
namespace {

const Registration kLambdaCallback([] { register_builtin<LambdaCallback>("keras.callbacks", "LambdaCallback"); });

/// Calls the function if there is one, and says whether there was.
template <class Function, class... Args>
bool call_if_set(const Function& function, Args&... args) {
  if (function) function(args...);
  return static_cast<bool>(function);
}

}  // namespace

LambdaCallback LambdaCallback::from_config(const Config& /*config*/) {
  throw ArgumentError("LambdaCallback takes functions, so only a C++ program can make one");
}

void LambdaCallback::on_train_begin() { call_if_set(hooks_.on_train_begin); }
void LambdaCallback::on_train_end(const Logs& logs) { call_if_set(hooks_.on_train_end, logs); }
void LambdaCallback::on_epoch_begin(int64_t epoch) { call_if_set(hooks_.on_epoch_begin, epoch); }
void LambdaCallback::on_epoch_end(int64_t epoch, Logs& logs) { call_if_set(hooks_.on_epoch_end, epoch, logs); }
void LambdaCallback::on_test_begin() { call_if_set(hooks_.on_test_begin); }
void LambdaCallback::on_test_end(const Logs& logs) { call_if_set(hooks_.on_test_end, logs); }
void LambdaCallback::on_predict_begin() { call_if_set(hooks_.on_predict_begin); }
void LambdaCallback::on_predict_end() { call_if_set(hooks_.on_predict_end); }

void LambdaCallback::on_train_batch_begin(int64_t batch) {
  if (!call_if_set(hooks_.on_train_batch_begin, batch)) mark_unused(BatchHook::TrainBegin);
}

void LambdaCallback::on_train_batch_end(int64_t batch, const Logs& logs) {
  if (!call_if_set(hooks_.on_train_batch_end, batch, logs)) mark_unused(BatchHook::TrainEnd);
}

void LambdaCallback::on_test_batch_begin(int64_t batch) {
  if (!call_if_set(hooks_.on_test_batch_begin, batch)) mark_unused(BatchHook::TestBegin);
}

void LambdaCallback::on_test_batch_end(int64_t batch, const Logs& logs) {
  if (!call_if_set(hooks_.on_test_batch_end, batch, logs)) mark_unused(BatchHook::TestEnd);
}

void LambdaCallback::on_predict_batch_begin(int64_t batch) {
  if (!call_if_set(hooks_.on_predict_batch_begin, batch)) mark_unused(BatchHook::PredictBegin);
}

void LambdaCallback::on_predict_batch_end(int64_t batch, const TensorTree& outputs) {
  if (!call_if_set(hooks_.on_predict_batch_end, batch, outputs)) mark_unused(BatchHook::PredictEnd);
}

}  // namespace cornu::callbacks
