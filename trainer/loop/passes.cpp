#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/trainer/loop/passes.h>

namespace cornu {

void Passes::begin_run() {
  const std::optional<int64_t> steps = options_->steps_per_epoch;
  epochs_to_skip_ = options_->initial_epoch;
  first_pass_ = next_pass_ = epochs_to_skip_ == 0 ? state_->next_pass : state_->first_pass;
  // Whole passes are skipped by counting. Within one, and where their length is unknown, batches must be read.
  if (const std::optional<int64_t> size = feed_->size(); !steps || size.value_or(0) > 0) {
    const int64_t epochs_a_pass = steps ? ((size.value_or(1) - 1) / *steps) + 1 : 1;
    next_pass_ += epochs_to_skip_ / epochs_a_pass;
    epochs_to_skip_ %= epochs_a_pass;
  }
}

void Passes::begin_epoch() {
  for (; epochs_to_skip_ > 0; --epochs_to_skip_) {
    start_pass_if_due();
    feed_->skip(options_->steps_per_epoch.value_or(0));
  }
  start_pass_if_due();
}

void Passes::end_epoch() const {
  state_->first_pass = first_pass_;
  state_->next_pass = next_pass_;
}

void Passes::start_pass_if_due() {
  if (passed_ || !options_->steps_per_epoch || feed_->ended()) feed_->start(next_pass_++);
  passed_.reset();
}

DataPosition Passes::position() const {
  return passed_ ? *passed_ : DataPosition{first_pass_, next_pass_ - 1, feed_->taken(), feed_->fingerprint()};
}

void Passes::reopen(const DataPosition& position) {
  first_pass_ = position.first_pass;
  next_pass_ = position.pass + 1;
  feed_->start(position.pass);
}

void Passes::catch_up(const DataPosition& position, bool within_epoch) {
  if (!within_epoch && (!options_->steps_per_epoch || position.batches == feed_->size())) {
    passed_ = position;
    return;
  }
  feed_->skip(position.batches);
  if (feed_->taken() < position.batches) {
    fail("it is from a run on other data: that had taken {} batches, but there are now only {}", position.batches,
         feed_->taken());
  }
  if (const std::optional<uint32_t> now = feed_->fingerprint();
      now && position.fingerprint && now != position.fingerprint) {
    write_log(LogLevel::Warning,
              "the data source gives other batches than before the backup, so this run will differ from one that never "
              "stopped. If the source shuffles, give it a seed.");
  }
}

}  // namespace cornu
