// A schema as a config. Version 1, which states no version, has no encodings.

#include <cornu/core/format.h>
#include <cornu/trainer/data/csv.h>

#include <algorithm>
#include <cmath>

namespace cornu::data {
namespace {

constexpr int64_t kSchemaVersion = 2;

Config write_encoding(const CsvSchema::Encoding& encoding) {
  if (!encoding.is_category()) return Config::dict({{"mean", encoding.mean}, {"deviation", encoding.deviation}});
  return Config::dict({{"categories", write_config(encoding.categories)}, {"integers", encoding.integers}});
}

CsvSchema::Encoding read_encoding(const Config& config) {
  const Config* categories = config.find("categories");
  if (categories == nullptr) return {.mean = config["mean"].as_real(), .deviation = config["deviation"].as_real()};
  if (categories->items().empty()) fail("a column of categories has none");
  return {.categories = read_config<std::vector<std::string>>(*categories), .integers = config["integers"].as_bool()};
}

}  // namespace

void CsvSchema::check() const {
  if (encodings.size() != features.size() && (!encodings.empty() || fill_missing || standardize)) {
    fail("the schema has {} encodings for {} features", encodings.size(), features.size());
  }
  for (size_t i = 0; i < encodings.size(); ++i) {
    const Encoding& encoding = encodings[i];
    if (std::isfinite(encoding.mean) && std::isfinite(encoding.deviation) && encoding.deviation > 0) continue;
    fail(R"(the schema's feature "{}" has a mean of {} and a deviation of {})", features[i], encoding.mean,
         encoding.deviation);
  }
}

int64_t CsvSchema::width() const {
  int64_t values = std::ssize(features);
  for (const Encoding& encoding : encodings) values += std::ssize(encoding.categories);
  return values;
}

Config CsvSchema::get_config() const {
  Config saved_targets = Config::list();
  for (const Target& target : targets) {
    saved_targets.push_back(Config::dict({{"name", target.name}, {"labels", write_config(target.labels)}}));
  }
  Config saved_encodings = Config::list();
  for (const Encoding& encoding : encodings) saved_encodings.push_back(write_encoding(encoding));
  return Config::dict({{"version", kSchemaVersion},
                       {"has_header", has_header},
                       {"columns", write_config(columns)},
                       {"features", write_config(features)},
                       {"targets", saved_targets},
                       {"fill_missing", fill_missing},
                       {"standardize", standardize},
                       {"encodings", saved_encodings}});
}

CsvSchema CsvSchema::from_config(const Config& config) {
  using Names = std::vector<std::string>;
  const int64_t version = config.find("version") != nullptr ? config["version"].as_int() : 1;
  if (version < 1 || version > kSchemaVersion) {
    fail("the schema is in format version {}, and this release reads versions 1 to {}", version, kSchemaVersion);
  }
  CsvSchema schema{config["has_header"].as_bool(), read_config<Names>(config["columns"]),
                   read_config<Names>(config["features"])};
  for (const Config& target : config["targets"].items()) {
    schema.targets.push_back({target["name"].as_string(), read_config<Names>(target["labels"])});
  }
  if (version == 1) return schema;
  schema.fill_missing = config["fill_missing"].as_bool();
  schema.standardize = config["standardize"].as_bool();
  for (const Config& encoding : config["encodings"].items()) schema.encodings.push_back(read_encoding(encoding));
  schema.check();
  return schema;
}

}  // namespace cornu::data
