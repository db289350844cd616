#include <cornu/core/backend.h>
#include <cornu/core/storage.h>
#include <cornu/core/tensor_impl.h>

namespace cornu {

void Backend::copy_on_host(const Buffer& from, const Buffer& to) const { copy_at(nullptr, from, to); }

Tensors run_once(const Executable& executable, const Device* place, std::span<const Tensor> inputs,
                 std::span<const Buffer> variables, std::span<const TensorSpec> outputs) {
  std::vector<Buffer> buffers;
  buffers.reserve(outputs.size());
  for (const TensorSpec& spec : outputs) buffers.push_back(allocate_at(place, spec.bytes()));
  executable.run({.inputs = inputs, .variables = variables, .outputs = buffers, .leaves_outputs = true});
  Tensors results;
  results.reserve(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) results.push_back(adopt_at(place, std::move(buffers[i]), outputs[i]));
  return results;
}

}  // namespace cornu
