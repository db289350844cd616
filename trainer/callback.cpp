#include <cornu/core/format.h>
#include <cornu/trainer/loop/callback_list.h>
#include <cornu/trainer/trainer.h>

#include <algorithm>

namespace cornu {
namespace {

// The bits of Callback::unused_hooks_.
constexpr unsigned begin_hook(Phase phase) { return 1U << (2 * static_cast<unsigned>(phase)); }
constexpr unsigned end_hook(Phase phase) { return begin_hook(phase) << 1; }
constexpr unsigned kBeginAlias = end_hook(Phase::Predict) << 1;
constexpr unsigned kEndAlias = kBeginAlias << 1;

}  // namespace

Trainer& Callback::model() const {
  if (model_ == nullptr) fail<StateError>("a callback has a model only while fit, evaluate or predict runs");
  return *model_;
}

Layer& Callback::layer() const { return model().as_layer(); }

void Callback::mark_unused(BatchHook hook) {
  static_assert(1U << static_cast<unsigned>(BatchHook::PredictEnd) == end_hook(Phase::Predict));
  unused_hooks_ |= 1U << static_cast<unsigned>(hook);
}

void Callback::on_train_batch_begin(int64_t batch) {
  on_batch_begin(batch);
  if ((unused_hooks_ & kBeginAlias) != 0) unused_hooks_ |= begin_hook(Phase::Train);
}

void Callback::on_train_batch_end(int64_t batch, const Logs& logs) {
  on_batch_end(batch, logs);
  if ((unused_hooks_ & kEndAlias) != 0) unused_hooks_ |= end_hook(Phase::Train);
}

void Callback::on_batch_begin(int64_t /*batch*/) { unused_hooks_ |= kBeginAlias; }
void Callback::on_batch_end(int64_t /*batch*/, const Logs& /*logs*/) { unused_hooks_ |= kEndAlias; }
void Callback::on_test_batch_begin(int64_t /*batch*/) { unused_hooks_ |= begin_hook(Phase::Test); }
void Callback::on_test_batch_end(int64_t /*batch*/, const Logs& /*logs*/) { unused_hooks_ |= end_hook(Phase::Test); }
void Callback::on_predict_batch_begin(int64_t /*batch*/) { unused_hooks_ |= begin_hook(Phase::Predict); }
void Callback::on_predict_batch_end(int64_t /*batch*/, const TensorTree& /*outputs*/) {
  unused_hooks_ |= end_hook(Phase::Predict);
}

CallbackList::CallbackList(const Callbacks& callbacks, Trainer& model, const CallbackParams& params) {
  for (const Ref<Callback>& callback : callbacks) {
    if (!callback) fail("callbacks: item {} is empty", entries_.size());
    entries_.push_back({callback, callback->model_, callback->params_});
  }
  for (const Entry& entry : entries_) {
    entry.callback->model_ = &model;
    entry.callback->params_ = params;
  }
}

CallbackList::~CallbackList() {
  for (const Entry& entry : entries_) {
    Callback* callback = entry.callback.get();
    try {
      if (std::uncaught_exceptions() > exceptions_before_) callback->on_exception();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the first exception is the one to report
    }
    callback->model_ = entry.outer_model;
    if (entry.outer_model != nullptr) callback->params_ = entry.outer_params;
  }
}

bool CallbackList::wants(unsigned hook) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) { return (entry.callback->unused_hooks_ & hook) == 0; });
}

bool CallbackList::wants_batch_begin(Phase phase) const { return wants(begin_hook(phase)); }
bool CallbackList::wants_batch_end(Phase phase) const { return wants(end_hook(phase)); }

void CallbackList::batch_begin(Phase phase, int64_t batch) const {
  switch (phase) {
    case Phase::Train: call(&Callback::on_train_batch_begin, batch); break;
    case Phase::Test: call(&Callback::on_test_batch_begin, batch); break;
    case Phase::Predict: call(&Callback::on_predict_batch_begin, batch); break;
  }
}

void CallbackList::batch_end(Phase phase, int64_t batch, const Logs& logs) const {
  call(phase == Phase::Train ? &Callback::on_train_batch_end : &Callback::on_test_batch_end, batch, logs);
}

void CallbackList::predict_batch_end(int64_t batch, const TensorTree& outputs) const {
  call(&Callback::on_predict_batch_end, batch, outputs);
}

}  // namespace cornu
