#include <cornu/core/format.h>
#include <cornu/trainer/saving/weight_matching.h>
#include <cornu/trainer/saving/weight_paths.h>

namespace cornu::saving {

std::vector<PlacedVariable> place_variables(std::string_view prefix, const Variables& variables) {
  std::vector<PlacedVariable> placed;
  placed.reserve(variables.size());
  for (const Variable& variable : variables) placed.push_back({variable_path(prefix, placed.size()), variable});
  return placed;
}

std::vector<std::string> paths_below(const hdf5::Reader& file, std::string_view prefix) {
  std::vector<std::string> paths;
  for (auto at = file.arrays().lower_bound(prefix); at != file.arrays().end() && at->first.starts_with(prefix); ++at) {
    paths.push_back(at->first);
  }
  return paths;
}

std::vector<PlacedVariable> match_variables(const hdf5::Reader& file, std::string_view prefix,
                                            const Variables& variables) {
  std::vector<PlacedVariable> placed = place_variables(prefix, variables);
  for (const auto& [path, variable] : placed) {
    const auto found = file.arrays().find(path);
    if (found == file.arrays().end()) fail(R"("{}" is missing: the file has no "{}")", variable.name(), path);
    const TensorSpec& stored = found->second.spec;
    const bool same_kind = is_floating(stored.dtype) == is_floating(variable.dtype()) &&
                           is_integer(stored.dtype) == is_integer(variable.dtype());
    if (stored.shape != variable.shape() || !same_kind) {
      fail(R"("{}" is {}, but "{}" in the file is {})", variable.name(), variable.spec(), path, stored);
    }
  }
  const size_t stored_count = paths_below(file, strformat("{}vars/", prefix)).size();
  if (stored_count != variables.size()) {
    fail(R"(it has {} variables, but the file has {} in "{}vars")", variables.size(), stored_count, prefix);
  }
  return placed;
}

}  // namespace cornu::saving
