#pragma once

#include <cornu/core/options.h>
#include <cornu/trainer/callback.h>

namespace cornu::callbacks {

struct CSVLoggerOptions {
  CORNU_OPTIONS((std::string, separator, ","), (bool, append, false))
};

/// Writes a row of a table for each epoch. The first epoch's logs fix the columns, and a value that is missing is "NA".
/// A name that a spreadsheet would take for a formula gets an apostrophe before it.
class CSVLogger : public Callback {
 public:
  using Options = CSVLoggerOptions;
  explicit CSVLogger(std::string filename, const Options& options = {});
  static CSVLogger from_config(const Config& config);

  void on_train_begin() override;
  void on_epoch_end(int64_t epoch, Logs& logs) override;
  CallbackState get_state() const override;
  void set_state(const CallbackState& state) override;

 private:
  std::string text_before_first_row(const std::vector<std::string>& columns) const;

  std::string filename_;
  Options options_;
  /// The columns after "epoch"; none before this run's first row.
  std::optional<std::vector<std::string>> columns_;
  uint64_t size_ = 0;
  bool warned_ = false;
};

}  // namespace cornu::callbacks
