#include <cornu/core/symbolic.h>
#include <cornu/trainer/saving/json.h>

#include "tests/core/ops/cases.h"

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

}  // namespace

std::ostream& operator<<(std::ostream& stream, const OpCase& row) { return stream << row.python; }

KerasRecord keras_record(const OpCase& row) {
  static const Config records =
      saving::parse_json((std::ostringstream() << std::ifstream(CORNU_KERAS_OP_RECORDS).rdbuf()).str());
  const Config& entry = records[row.python];
  KerasRecord record{.saved = entry["saved"]};
  for (const Config& name : entry["inputs"].items())
    record.inputs.push_back(recorded_tensor(records[name.as_string()]));
  for (const Config& output : entry["outputs"].items()) record.outputs.push_back(recorded_tensor(output));
  return record;
}

Tensor symbol(const Shape& shape, DType dtype) { return symbolic_outputs({.outputs = {{shape, dtype}}}).front(); }

}  // namespace cornu::testing
