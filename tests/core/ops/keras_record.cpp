#include <cornu/core/format.h>
#include <cornu/core/symbolic.h>

#include "tests/core/ops/cases.h"

#include <nlohmann/json.hpp>

#include <fstream>

namespace cornu::testing {
namespace {

using Json = nlohmann::json;

Config config_of(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) {
    const auto text = json.get<std::string>();
    return text == "inf" || text == "-inf" || text == "nan" ? Config(std::stod(text)) : Config(text);
  }
  if (json.is_null()) return {};
  Config config = json.is_array() ? Config::list() : Config::dict();
  for (auto item = json.begin(); item != json.end(); ++item) {
    json.is_array() ? config.push_back(config_of(*item)) : config.set(item.key(), config_of(*item));
  }
  return config;
}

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

Config parse_config(const std::string& json) { return config_of(Json::parse(json)); }

KerasRecord keras_record(const OpCase& row) {
  static const Config records = config_of(Json::parse(std::ifstream(CORNU_KERAS_OP_RECORDS)));
  const Config& entry = records[row.python];
  KerasRecord record{.saved = entry["saved"]};
  for (const Config& name : entry["inputs"].items())
    record.inputs.push_back(recorded_tensor(records[name.as_string()]));
  for (const Config& output : entry["outputs"].items()) record.outputs.push_back(recorded_tensor(output));
  return record;
}

Tensor symbol(const Shape& shape, DType dtype) { return symbolic_outputs({.outputs = {{shape, dtype}}}).front(); }

}  // namespace cornu::testing
