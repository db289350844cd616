#pragma once

#include <cornu/layers/layer.h>

namespace cornu::layers {

struct CategoryEncodingOptions {
  CORNU_LAYER_OPTIONS((std::string, output_mode, "multi_hot",
                       rules::one_of(R"("one_hot", "multi_hot", "count" or "binary")")))
};

/// Turns integers into vectors of `num_tokens`. "one_hot" gives a vector for each integer, in place of a last axis of
/// size 1. "multi_hot", also called "binary", and "count" give one for each row, which says whether, or how often, each
/// token is in it; "count" can weigh them by the call's `count_weights`. An integer out of range counts for nothing.
class CategoryEncoding : public Layer {
 public:
  using Options = CategoryEncodingOptions;
  explicit CategoryEncoding(int64_t num_tokens, const Options& options = {});
  static CategoryEncoding from_config(const Config& config);
  Config get_config() const override;
  std::vector<std::string_view> call_parameters() const override { return {"inputs", "count_weights"}; }

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  int64_t num_tokens_;
  CategoryEncodingOptions options_;
};

/// The encoding itself, which Discretization shares.
Tensor encode_categories(const Tensor& tokens, int64_t depth, std::string_view output_mode, DType dtype,
                         const Tensor& count_weights = {});

}  // namespace cornu::layers
