#pragma once
// Where the outputs of steps go.

#include <cornu/trainer/loop/callback_list.h>

namespace cornu {

/// Gives steps the memory for their outputs.
class Sink {
 public:
  virtual ~Sink() = default;

  /// Says what each of the following steps gives.
  virtual void expect(const SpecTree& outputs) = 0;
  /// A buffer for each output of so many steps. A step follows the one before if `appends`, and else replaces it.
  virtual std::span<const Buffer> place(int64_t steps) = 0;
  virtual bool appends() const = 0;
  /// Whether `place` would leave what earlier steps gave where it is.
  virtual bool has_room(int64_t steps) const = 0;

  /// The logs of the last step.
  virtual const Logs& logs() = 0;
  /// Calls the batch-end hooks with what the last execution gave.
  virtual void report(const CallbackList& callbacks, Phase phase, int64_t batch) = 0;
};

/// Keeps the logs of the last step. Reading them allocates nothing.
class StepLogs final : public Sink {
 public:
  void expect(const SpecTree& outputs) override;
  std::span<const Buffer> place(int64_t /*steps*/) override { return buffers_; }
  bool appends() const override { return false; }
  bool has_room(int64_t /*steps*/) const override { return true; }
  const Logs& logs() override;
  void report(const CallbackList& callbacks, Phase phase, int64_t batch) override;

 private:
  SpecTree specs_;
  std::vector<Buffer> buffers_;
  Logs logs_;
};

/// Joins the outputs of all steps along their first axis, in the memory that the result will have.
class Predictions final : public Sink {
 public:
  /// Room is made for so many steps like the first, and more if need be.
  explicit Predictions(int64_t likely_steps) : likely_steps_(likely_steps) {}

  void expect(const SpecTree& outputs) override;
  std::span<const Buffer> place(int64_t steps) override;
  bool appends() const override { return true; }
  bool has_room(int64_t steps) const override;
  const Logs& logs() override { return no_logs_; }
  void report(const CallbackList& callbacks, Phase phase, int64_t batch) override;

  /// All that the steps gave. A scalar counts as one row.
  TensorTree result() const { return rows_from(false); }

 private:
  struct Column {
    TensorSpec row;
    size_t row_bytes = 0;
    int64_t rows_a_step = 0;
    int64_t rows = 0;
    int64_t reported_rows = 0;
    Buffer memory;
  };

  TensorTree rows_from(bool last_report) const;

  int64_t likely_steps_;
  SpecTree specs_;
  std::vector<Column> columns_;
  std::vector<Buffer> places_;
  Logs no_logs_;
};

}  // namespace cornu
