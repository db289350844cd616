#pragma once

#include <cornu/core/data_source.h>
#include <cornu/trainer/data/array.h>
#include <cornu/trainer/data/pass.h>

#include <functional>

namespace cornu {
namespace data {

struct Stage;

/// The files of `Dataset::from_files`, in any format of `load_arrays`. An empty path means none.
struct DataFiles {
  std::string x;
  std::string y = {};
  std::string sample_weight = {};
};

/// Options of `Dataset::shuffle`.
struct ShuffleOptions {
  std::optional<int64_t> seed = {};  ///< By default drawn from the seed of `set_random_seed`.
  /// How many elements are held to draw from, when they can only be read in order.
  int64_t buffer_size = 1024;
};

/// Options of `Dataset::batch`.
struct BatchOptions {
  bool drop_remainder = false;  ///< Leaves out a last batch that is short.
};

/// Options of `Dataset::map`.
struct MapOptions {
  int threads = 0;  ///< Background threads that call the function at the same time. The order is kept.
  /// Whether the function treats each sample on its own. After `batch`, a rank of a DataParallel then reads and maps
  /// only its share.
  bool by_sample = false;
};

/// Options of `Dataset::bucket_by_sequence_length`.
struct BucketOptions {
  /// What sequences are padded to, ascending. By default 16, 32, 64 and so on without end.
  Ints lengths = {};
  double padding_value = 0;  ///< For `x`. Targets and weights are padded with 0.
  /// Whether `y` has a target for each step. Where there is no `sample_weight`, one is made that is 0 on the padding.
  bool pad_targets = false;
  /// Batches the samples as they come, as `predict` needs, and pads each batch to the length that its longest needs.
  bool keep_order = false;
  std::vector<std::string> unpadded = {};  ///< The keys of a dict `x` that hold no sequences.
};

/// A sequence of batches for `fit`, `evaluate` and `predict`, which need not fit in memory:
///
///     model.fit(Dataset::from_files({.x = "x.npy", .y = "y.npy"}).shuffle().batch(256).prefetch(), {.epochs = 5});
///
/// Every element is a Batch, with the samples on the first axis. Those of tensors and files hold one sample each until
/// `batch` joins them. A Dataset is an immutable recipe: each method returns a new one, copies are cheap, and any
/// number of passes may run at once. An exception from a source or a function reaches whoever asks for that element.
class Dataset : public DataSource {
 public:
  /// Gives the next element each time it is called, and nothing at the end.
  using Generator = std::function<std::optional<Batch>()>;

  /// The rows of tensors, which all have the same number of them.
  static Dataset from_tensors(const TensorTree& x, const TensorTree& y = {}, const TensorTree& sample_weight = {});
  /// The rows of files, read when they are needed. See `open_arrays` for which files stay on disk.
  static Dataset from_files(const DataFiles& files);
  /// The rows of arrays, on disk or in memory.
  static Dataset from_arrays(const ArrayTree& x, const ArrayTree& y = {}, const ArrayTree& sample_weight = {});
  /// Samples of different lengths, each of shape (steps, ...), with a row of `y` for each if it is defined.
  static Dataset from_sequences(Tensors x, const Tensor& y = {});
  /// The same with a tensor of targets for each, such as a label for every step.
  static Dataset from_sequences(Tensors x, Tensors y);
  /// The batches of the user's own source.
  static Dataset from_source(std::shared_ptr<const DataSource> source);
  /// The batches of a generator. `start` makes a new one for each pass, and is given the pass's number.
  static Dataset from_generator(std::function<Generator(int64_t pass)> start);

  /// `function` of each element. An element of one sample, before `batch`, must stay one sample.
  [[nodiscard]] Dataset map(std::function<Batch(Batch)> function, const MapOptions& options = {}) const;
  /// The elements in another order in each pass. Tensors, files and sequences are shuffled fully, in constant memory,
  /// if only `take`, `skip` and `shard` come before; anything else goes through a buffer.
  [[nodiscard]] Dataset shuffle(const ShuffleOptions& options = {}) const;
  /// The samples regrouped into batches of `size`.
  [[nodiscard]] Dataset batch(int64_t size, const BatchOptions& options = {}) const;
  /// Batches of sequences, padded at the end of axis 1 to one of a few lengths, so that few programs are compiled.
  /// Each tensor of `x` carries a mask of its real steps. Samples of a similar length go together, which changes their
  /// order; those left over are batched at the end of the pass, so only the last batch is short.
  [[nodiscard]] Dataset bucket_by_sequence_length(int64_t batch_size, const BucketOptions& options = {}) const;
  /// `count` passes in a row, or passes without end.
  [[nodiscard]] Dataset repeat(std::optional<int64_t> count = std::nullopt) const;
  /// The first `count` elements, or all if there are fewer.
  [[nodiscard]] Dataset take(int64_t count) const;
  /// All but the first `count` elements.
  [[nodiscard]] Dataset skip(int64_t count) const;
  /// Every `count`th element, starting with number `index`.
  [[nodiscard]] Dataset shard(int64_t count, int64_t index) const;
  /// The same elements, made up to `count` ahead on a background thread. Destroying the iterator stops the thread,
  /// after it has finished the element in hand.
  [[nodiscard]] Dataset prefetch(int64_t count = 2) const;

  /// The elements of one pass, as in `for (const Batch& batch : dataset.pass(epoch))`. The number chooses the shuffle.
  [[nodiscard]] Pass pass(int64_t number = 0) const { return Pass(iterate(number)); }

  std::unique_ptr<BatchIterator> iterate(int64_t pass) const override;
  std::unique_ptr<BatchIterator> iterate_share(int64_t pass, const Share& share) const override;
  std::optional<int64_t> size() const override;
  bool is_infinite() const override;

 private:
  explicit Dataset(Stage stage);
  /// At most `count` elements: number `first`, and every `step`th after it.
  Dataset stride(int64_t first, int64_t step, std::optional<int64_t> count) const;

  std::shared_ptr<const Stage> stage_;
};

}  // namespace data

using data::Dataset;

}  // namespace cornu
