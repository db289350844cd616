#pragma once
// Tensors and sources behind one interface, as runs of batches.

#include <cornu/core/data_source.h>
#include <cornu/core/program.h>

namespace cornu {

/// A batch as the one tree that a program takes, with the masks that ride on its inputs.
TensorTree pack(const Batch& batch);
Batch unpack(const TensorTree& packed);
/// The specs that `pack` gives for such a batch without masks.
SpecTree pack_specs(const SpecTree& x, const SpecTree& y, const SpecTree& sample_weight);

/// The number of rows, in which all of the batch's tensors must agree. None is an error.
int64_t count_rows(const Batch& batch);

/// Consecutive batches of one shape. It is valid until the feed's next call.
struct Chunk {
  /// The leaves of the packed data, which `batches` takes its rows from.
  std::span<const Tensor> data;
  /// The specs of one packed batch, and a number that changes whenever they do.
  const SpecTree* specs = nullptr;
  int64_t layout = 0;
  int64_t batch_size = 0;
  Batches batches;

  /// The packed batch of one of the steps.
  TensorTree batch(int64_t step) const;
};

/// Passes over the data.
class Feed {
 public:
  virtual ~Feed() = default;

  /// The number of batches in a pass, if that is known.
  virtual std::optional<int64_t> size() const = 0;
  /// Goes to the first batch of a pass.
  virtual void start(int64_t pass) = 0;
  /// Whether no pass is under way, or it has no more batches. A source may be read to find out.
  virtual bool ended() = 0;
  /// From 1 to `most` batches. The pass must not have ended.
  virtual Chunk next(int64_t most) = 0;

  /// The next packed batch, which stays the next. The pass must not have ended.
  virtual TensorTree peek() = 0;
  /// Its specs, which are the whole batch's even if a source has given only this rank's share.
  virtual SpecTree peek_specs() { return specs_of(peek()); }
  /// The number of batches taken from the present pass.
  virtual int64_t taken() const = 0;
  /// The rows in the first batch of the present pass.
  virtual int64_t batch_size() const = 0;
  /// The rows in a pass, if they are tensors.
  virtual std::optional<int64_t> rows() const { return std::nullopt; }
  /// A checksum of the last batch taken from this pass, if it is not the feed that decides what comes when.
  virtual std::optional<uint32_t> fingerprint() const { return std::nullopt; }
  /// Replaces the seed of a feed that shuffles, for the passes to come.
  virtual void reseed(std::optional<int64_t> /*seed*/) {}

  /// Passes over so many batches, or to the end of the pass.
  void skip(int64_t count);
};

/// The steps that were asked for, or else the batches in a pass, if that is known.
inline std::optional<int64_t> steps_in_pass(const Feed& feed, std::optional<int64_t> steps) {
  return steps ? steps : feed.size();
}

/// A range of the rows of tensors in memory, none of which it copies.
class TensorFeed final : public Feed {
 public:
  /// With a seed, each pass has its own order.
  TensorFeed(const Batch& data, int64_t first_row, int64_t rows, int64_t batch_size,
             std::optional<int64_t> seed = std::nullopt);

  std::optional<int64_t> size() const override { return (rows_ + batch_size_ - 1) / batch_size_; }
  void start(int64_t pass) override;
  bool ended() override { return position_ == rows_; }
  Chunk next(int64_t most) override;
  TensorTree peek() override;
  int64_t taken() const override { return (position_ + batch_size_ - 1) / batch_size_; }
  int64_t batch_size() const override { return batch_size_; }
  std::optional<int64_t> rows() const override { return rows_; }
  void reseed(std::optional<int64_t> seed) override {
    if (seed_) seed_ = seed;
  }

 private:
  Tensors leaves_;
  int64_t first_row_;
  int64_t rows_;
  int64_t batch_size_;
  std::optional<int64_t> seed_;
  SpecTree full_specs_;
  SpecTree last_specs_;
  Ints order_;
  int64_t position_;
  int64_t passes_ = 0;
};

/// The batches of a source, which must outlive it, one at a time.
class SourceFeed final : public Feed {
 public:
  explicit SourceFeed(const DataSource& source) : source_(&source) {}

  std::optional<int64_t> size() const override { return source_->size(); }
  void start(int64_t pass) override;
  bool ended() override;
  Chunk next(int64_t most) override;
  TensorTree peek() override;
  SpecTree peek_specs() override;
  int64_t taken() const override { return taken_; }
  int64_t batch_size() const override { return first_rows_; }
  std::optional<uint32_t> fingerprint() const override;

 private:
  const DataSource* source_;
  std::unique_ptr<BatchIterator> iterator_;
  std::optional<Batch> ahead_;
  Tensors leaves_;
  SpecTree specs_;
  int64_t layout_ = 0;
  int64_t taken_ = 0;
  int64_t first_rows_ = 0;
  bool is_share_ = false;
};

}  // namespace cornu
