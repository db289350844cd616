#include <cornu/core/symbolic.h>
#include <cornu/trainer/saving/json.h>

#include "tests/core/ops/cases.h"

#include <algorithm>
#include <fstream>
#include <sstream>

namespace cornu::testing {
namespace {

Tensor recorded_tensor(const Config& described) {
  const TensorSpec spec{read_config<Shape>(described.items()[1]), read_config<DType>(described.items()[0])};
  Buffer buffer = Buffer::allocate(spec.bytes());
  with_type(spec.dtype, [&]<class T>(T) {
    T* next = buffer.as<T>();
    for (const Config& value : described.items()[2].items()) *next++ = static_cast<T>(value.as_real());
  });
  return Tensor::adopt(buffer, spec);
}

Tensors recorded_tensors(const Config& list) {
  Tensors tensors;
  for (const Config& described : list.items()) tensors.push_back(recorded_tensor(described));
  return tensors;
}

EmptiedCall emptied_call(Tensors inputs, const Config& entry) {
  const int64_t size = entry.items()[0].as_int();
  for (Tensor& input : inputs) {
    Ints dims = input.shape().dims();
    std::ranges::replace(dims, size, 0);
    if (input.shape() != dims) input = Tensor::adopt(Buffer::allocate(0), {dims, input.dtype()});
  }
  const Config& outputs = entry.items()[1];
  return {size, std::move(inputs), outputs.is_null() ? std::nullopt : std::optional(recorded_tensors(outputs))};
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const OpCase& row) { return stream << row.python; }

KerasRecord keras_record(const OpCase& row) {
  static const Config records =
      saving::parse_json((std::ostringstream() << std::ifstream("core/ops/keras.json").rdbuf()).str());
  const Config& entry = records[row.python];
  KerasRecord record{.saved = entry["saved"]};
  for (const Config& name : entry["inputs"].items())
    record.inputs.push_back(recorded_tensor(records[name.as_string()]));
  record.outputs = recorded_tensors(entry["outputs"]);
  for (const Config& call : entry["emptied"].items()) record.emptied.push_back(emptied_call(record.inputs, call));
  return record;
}

Tensor symbol(const Shape& shape, DType dtype) { return symbolic_outputs({.outputs = {{shape, dtype}}}).front(); }

}  // namespace cornu::testing
