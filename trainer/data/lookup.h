#pragma once
// Vocabularies. Tensors hold no text, so these are no layers: they work on the data before it reaches a model.

#include <cornu/core/config.h>
#include <cornu/core/tensor.h>

#include <unordered_map>

namespace cornu::data {

/// Options of `StringLookup` and `IntegerLookup`.
template <class T>
struct LookupOptions {
  std::optional<int64_t> max_tokens = {};  ///< The most that `adapt` keeps, with the mask and the unknown token.
  int64_t num_oov_indices = 1;             ///< 1, or 0 to make an unknown token an error.
  std::optional<T> mask_token = {};        ///< Gets index 0, or a one-hot row of zeros.
  /// Stands for all unknown tokens in `get_vocabulary`. By default "[UNK]" or -1.
  std::optional<T> oov_token = {};
  std::vector<T> vocabulary = {};   ///< In place of `adapt`. It may start with the two tokens above.
  std::string output_mode = "int";  ///< Or "one_hot".
};

/// Numbers tokens as Keras does: the mask, if there is one, then all that are unknown, then those of the vocabulary.
/// Any number of threads may look tokens up at once.
template <class T>
class Lookup {
 public:
  explicit Lookup(LookupOptions<T> options = {});
  /// With its vocabulary, for a model's `metadata`.
  Config get_config() const;
  static Lookup from_config(const Config& config);

  /// Learns the vocabulary anew: the commonest token first, and among equals the greatest.
  void adapt(const std::vector<T>& tokens);
  /// The token of each index.
  std::vector<T> get_vocabulary() const;
  int64_t vocabulary_size() const { return first_known() + std::ssize(options_.vocabulary); }

  /// int64 of shape (tokens,), or for "one_hot" float32 of shape (tokens, vocabulary size).
  Tensor operator()(const std::vector<T>& tokens) const;

 private:
  bool mask_has_index() const { return options_.mask_token && options_.output_mode == "int"; }
  int64_t first_known() const { return (mask_has_index() ? 1 : 0) + options_.num_oov_indices; }
  bool is_special(const T& token) const;
  void set_vocabulary(std::vector<T> tokens);
  /// -1 for a mask that has none.
  int64_t index_of(const T& token) const;

  LookupOptions<T> options_;  ///< Its vocabulary is without the special tokens.
  std::unordered_map<T, int64_t> indices_;
};

extern template class Lookup<std::string>;
extern template class Lookup<int64_t>;

using StringLookup = Lookup<std::string>;
using IntegerLookup = Lookup<int64_t>;

}  // namespace cornu::data
