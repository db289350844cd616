#pragma once
// What Keras made of optimizers, schedules, losses and metrics: see record_keras.py.

#include <cornu/layers/numbers.h>
#include <cornu/trainer/saving/json.h>

#include <fstream>
#include <sstream>

namespace cornu::testing {

inline const Config& keras_records(std::string_view section) {
  static const Config records =
      saving::parse_json((std::ostringstream() << std::ifstream("trainer/keras.json").rdbuf()).str());
  return records[section];
}

inline Tensor recorded_values(const Config& nested) { return read_config<Numbers>(nested).as(DType::Float32); }
inline Tensor recorded_array(std::string_view name) { return recorded_values(keras_records("arrays")[name]); }
inline Tensor recorded_input(const Config& row, size_t index) {
  return recorded_array(row["inputs"].items()[index].as_string());
}

/// A saved form with every number as a real and every array as a list, which Keras reads alike.
inline Config comparable(const Config& saved) {
  if (saved.is_number()) return saved.as_real();
  if (!saved.is_list() && !saved.is_dict()) return saved;
  const Config* tag = saved.is_dict() ? saved.find("class_name") : nullptr;
  if (tag != nullptr && (*tag == "__tensor__" || *tag == "__numpy__")) return comparable(saved["config"]["value"]);
  Config copy = saved.is_list() ? Config::list() : Config::dict();
  for (size_t i = 0; i < saved.items().size(); ++i) {
    if (saved.is_list()) {
      copy.push_back(comparable(saved.items()[i]));
    } else {
      copy.set(saved.keys()[i], comparable(saved.items()[i]));
    }
  }
  return copy;
}

}  // namespace cornu::testing
