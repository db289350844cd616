// Sequences of different lengths, and their padding into buckets.

#include <cornu/core/format.h>
#include <cornu/trainer/data/dataset.h>
#include <cornu/trainer/data/stage.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

namespace cornu::data {
namespace {

constexpr std::string_view kBucketing = "Dataset::bucket_by_sequence_length";

Tensor as_one_sample(const Tensor& values) {
  Ints sizes{1};
  sizes.insert(sizes.end(), values.shape().begin(), values.shape().end());
  return Tensor::adopt(values.buffer(), {sizes, values.dtype()});
}

/// One sample with `value` after its steps.
Tensor padded_steps(const Tensor& sequence, int64_t length, double value) {
  const TensorSpec spec{sequence.shape().with(1, length), sequence.dtype()};
  const Buffer padded = Buffer::allocate(spec.bytes());
  const Buffer& steps = sequence.buffer();
  std::copy_n(steps.data(), steps.size(), padded.data());
  const Tensor filler = Tensor::scalar(value, spec.dtype);
  if (!is_floating(spec.dtype) && filler.item() != value) {
    fail("{}: the padding_value {} does not fit {}", kBucketing, value, spec.dtype);
  }
  const Buffer& one = filler.buffer();
  for (size_t at = steps.size(); at < padded.size(); at += one.size()) {
    std::copy_n(one.data(), one.size(), padded.data() + at);
  }
  return Tensor::adopt(padded, spec);
}

/// 1 for each of the sample's own steps, and 0 up to `length`.
template <class T>
Tensor real_steps(const Tensor& sequence, int64_t length) {
  const TensorSpec spec{{1, length}, dtype_of<T>};
  const Buffer marks = Buffer::allocate(spec.bytes());
  for (int64_t step = 0; step < length; ++step) marks.as<T>()[step] = static_cast<T>(step < sequence.dim(1));
  return Tensor::adopt(marks, spec);
}

/// Knows which tensors of a sample are sequences, and what they are padded to.
class Padding {
 public:
  explicit Padding(BucketOptions options) : options_(std::move(options)) {
    const Ints& lengths = options_.lengths;
    if (std::ranges::adjacent_find(lengths, std::greater_equal()) != lengths.end() ||
        (!lengths.empty() && lengths[0] < 1)) {
      fail("{}: lengths must be 1 or more and ascending, got {}", kBucketing, join(lengths));
    }
    // A layer without masks would spread it, and so would a product with the mask.
    if (!std::isfinite(options_.padding_value)) fail("{}: padding_value must be finite", kBucketing);
  }

  /// The length of the bucket that holds the sample's longest sequence.
  int64_t bucket_of(const Batch& sample) const {
    int64_t longest = -1;
    const auto measure = [&](std::string_view what, const Tensor& sequence) {
      if (sequence.rank() < 2) {
        fail("{}: {} needs steps on axis 1, but a sample has shape {}", kBucketing, what, sequence.shape());
      }
      longest = std::max(longest, sequence.dim(1));
      return sequence;
    };
    map_sequences(sample.x, [&](const Tensor& x) { return measure("x", x); });
    if (longest < 0) fail("{}: x holds no sequence to pad", kBucketing);
    if (options_.pad_targets) sample.y.for_each([&](const Tensor& y) { measure("with pad_targets, y", y); });

    constexpr int64_t kShortest = 16;
    if (options_.lengths.empty()) return static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max(longest, kShortest)));
    const auto length = std::ranges::lower_bound(options_.lengths, longest);
    if (length == options_.lengths.end()) {
      fail("{}: a sequence has {} steps, but the last of the lengths is {}", kBucketing, longest,
           options_.lengths.back());
    }
    return *length;
  }

  Batch batch_of(std::vector<Batch> samples) const {
    int64_t length = 0;
    for (const Batch& sample : samples) length = std::max(length, bucket_of(sample));
    for (Batch& sample : samples) pad(sample, length);
    return join_batches(samples);
  }

 private:
  TensorTree map_sequences(const TensorTree& x, FunctionRef<Tensor(const Tensor&)> function) const {
    if (options_.unpadded.empty()) return x.map(function);
    for (const std::string& key : options_.unpadded) {
      if (x.find(key) == nullptr) fail(R"({}: unpadded has "{}", but x is {})", kBucketing, key, specs_of(x));
    }
    std::vector<TensorTree::Entry> entries;
    for (const std::string& key : x.keys()) {
      entries.emplace_back(key, std::ranges::count(options_.unpadded, key) > 0 ? x[key] : x[key].map(function));
    }
    return TensorTree::dict(std::move(entries));
  }

  void pad(Batch& sample, int64_t length) const {
    sample.x = map_sequences(sample.x, [&](const Tensor& x) {
      const Tensor mask = x.mask();
      if (mask.defined()) require_steps("a mask", mask, x.dim(1));
      return padded_steps(x, length, options_.padding_value)
          .with_mask(mask.defined() ? padded_steps(mask, length, 0) : real_steps<bool>(x, length));
    });
    if (!options_.pad_targets || sample.y.is_none()) return;
    if (sample.sample_weight.is_none()) {
      sample.sample_weight = sample.y.map([&](const Tensor& y) { return real_steps<float>(y, length); });
    } else {
      const Tensors targets = sample.y.flatten();
      sample.sample_weight = sample.sample_weight.map([&](const Tensor& weights) {
        const auto fits = [&](const Tensor& y) { return weights.rank() > 1 && weights.dim(1) == y.dim(1); };
        if (std::ranges::none_of(targets, fits))
          require_steps("with pad_targets, sample_weight", weights, targets[0].dim(1));
        return padded_steps(weights, length, 0);
      });
    }
    sample.y = sample.y.map([&](const Tensor& y) { return padded_steps(y, length, 0); });
  }

  static void require_steps(std::string_view what, const Tensor& values, int64_t steps) {
    if (values.rank() > 1 && values.dim(1) == steps) return;
    fail("{}: {} needs a value for each of the {} steps, but has shape {}", kBucketing, what, steps, values.shape());
  }

  BucketOptions options_;
};

/// The steps of a pass: holds samples back until their bucket has a batch of them.
class Buckets {
 public:
  Buckets(Iterator samples, int64_t batch_size, Padding padding, bool keep_order)
      : samples_(std::move(samples)), batch_size_(batch_size), padding_(std::move(padding)), keep_order_(keep_order) {}

  std::optional<Batch> operator()() {
    while (std::optional<Batch> sample = samples_->next()) {
      std::vector<Batch>& bucket = waiting_[keep_order_ ? 0 : padding_.bucket_of(*sample)];
      bucket.push_back(std::move(*sample));
      if (std::ssize(bucket) == batch_size_) return padding_.batch_of(std::exchange(bucket, {}));
    }
    // The rest fill each other's batches: a short batch from every bucket would double the number of shapes.
    std::vector<Batch> rest;
    for (auto& [length, bucket] : waiting_) {
      const auto end = bucket.begin() + std::min(std::ssize(bucket), batch_size_ - std::ssize(rest));
      rest.insert(rest.end(), bucket.begin(), end);
      bucket.erase(bucket.begin(), end);
    }
    if (rest.empty()) return std::nullopt;
    return padding_.batch_of(std::move(rest));
  }

 private:
  Iterator samples_;
  int64_t batch_size_;
  Padding padding_;
  bool keep_order_;
  std::map<int64_t, std::vector<Batch>> waiting_;
};

void check_sequences(std::string_view what, const Tensors& sequences, int64_t least_rank) {
  for (size_t i = 0; i < sequences.size(); ++i) {
    const Tensor& one = sequences[i];
    if (!one.defined() || !one.is_concrete()) fail("Dataset::from_sequences: {}[{}] has no values", what, i);
    if (one.rank() < least_rank) fail("Dataset::from_sequences: {}[{}] is a lone number, not a sequence", what, i);
    const auto step = [](const Tensor& of) {
      return TensorSpec{of.rank() > 0 ? of.shape().with(0, kUnknown) : Shape{}, of.dtype()};
    };
    if (step(one) != step(sequences[0])) {
      fail("Dataset::from_sequences: only the first axis may differ, but {0}[0] is {1} and {0}[{2}] is {3}", what,
           sequences[0].spec(), i, one.spec());
    }
  }
}

/// `y_at` gives the targets of one sample, with the first axis of a batch.
RowView sequence_rows(Tensors x, std::function<TensorTree(int64_t row)> y_at) {
  check_sequences("x", x, 1);
  const int64_t count = std::ssize(x);
  return {[data = std::make_shared<std::pair<Tensors, decltype(y_at)>>(std::move(x), std::move(y_at))](
              std::span<const int64_t> rows) {
            std::vector<Batch> samples;
            for (const int64_t row : rows) {
              const Tensor& steps = data->first[row];
              const Tensor mask = steps.mask();
              samples.push_back(
                  {as_one_sample(steps).with_mask(mask.defined() ? as_one_sample(mask) : mask), data->second(row)});
            }
            return samples.size() == 1 ? samples[0] : join_batches(samples);
          },
          count};
}

void require_targets_for(const Tensors& x, int64_t targets) {
  if (targets != std::ssize(x))
    fail("Dataset::from_sequences: got {} sequences, but targets for {}", x.size(), targets);
}

}  // namespace

Dataset Dataset::from_sequences(Tensors x, const Tensor& y) {
  const ArrayTree targets = y.defined() ? ArrayTree(Array(y)) : ArrayTree();
  if (y.defined()) require_targets_for(x, targets.leaf().rows());
  return Dataset(Stage::of(sequence_rows(std::move(x), [targets](int64_t row) {
    return targets.map([&](const Array& all) { return all.gather({&row, 1}); });
  })));
}

Dataset Dataset::from_sequences(Tensors x, Tensors y) {
  require_targets_for(x, std::ssize(y));
  check_sequences("y", y, 0);
  return Dataset(
      Stage::of(sequence_rows(std::move(x), [y = std::move(y)](int64_t row) { return as_one_sample(y[row]); })));
}

Dataset Dataset::bucket_by_sequence_length(int64_t batch_size, const BucketOptions& options) const {
  if (batch_size < 1) fail("{}: batch_size must be 1 or more, got {}", kBucketing, batch_size);
  Stage batches{.size = batch(batch_size).size(), .infinite = stage_->infinite};
  batches.start = [stage = stage_, batch_size, padding = Padding(options), keep_order = options.keep_order](
                      int64_t pass, const Share&) {
    Iterator samples = stage->single_rows ? stage->start(pass, {}) : regroup(stage->start(pass, {}), 1, false);
    return make_iterator(Buckets(std::move(samples), batch_size, padding, keep_order));
  };
  return Dataset(std::move(batches));
}

}  // namespace cornu::data
