#pragma once
// Made-up data to measure with. It is the same on every call, and draws nothing from the global seed.

#include <cornu/layers/layer.h>

namespace cornu {

/// `batches` batches of that spec, joined along the first axis. With a `limit` the values are whole numbers from 0 to
/// below it, in the spec's type. Without one, floats are standard normal, and other types 0 or 1.
Tensor random_batches(const TensorSpec& batch, int64_t batches, std::optional<int64_t> limit = std::nullopt,
                      int64_t seed = 0);

/// The same for each input of a layer or a model. Integers are valid indices for every Embedding in it, and so are its
/// floats if it has an Embedding and takes no integers.
TensorTree random_inputs(const Layer& layer, const SpecTree& batch, int64_t batches);

/// Batch number `index` of each tensor, without a copy.
TensorTree batch_at(const TensorTree& data, int64_t index, int64_t batch_size);

}  // namespace cornu
