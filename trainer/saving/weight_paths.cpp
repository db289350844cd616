#include <cornu/core/format.h>
#include <cornu/trainer/models/functional.h>
#include <cornu/trainer/models/sequential.h>
#include <cornu/trainer/saving/weight_paths.h>

#include <algorithm>
#include <unordered_set>

namespace cornu::saving {
namespace {

/// A sublayer under one of its paths.
struct Route {
  /// Routes are taken in the order of this.
  std::string rank;
  std::string path;
  Ref<Layer> layer;
};

/// Keras takes attributes alphabetically, private ones last. A model also has all its sublayers in the list `layers`,
/// which Sequential and Functional take first. A list's items are named by their class and a count.
std::vector<Route> routes_from(const Layer& parent) {
  const bool is_model = dynamic_cast<const Model*>(&parent) != nullptr;
  const bool list_first =
      dynamic_cast<const Sequential*>(&parent) != nullptr || dynamic_cast<const Functional*>(&parent) != nullptr;
  std::vector<Route> routes;
  std::unordered_map<std::string, int64_t> counts;
  std::unordered_set<const Layer*> listed;
  for (const auto& [attribute, layer] : parent.children()) {
    if (!attribute.empty()) routes.push_back({(attribute.starts_with('_') ? "~" : "") + attribute, attribute, layer});
    if ((!is_model && !attribute.empty()) || !listed.insert(layer.get()).second) continue;
    const Layer& item = *layer;
    const std::string name = snake_name_of(typeid(item));
    const int64_t count = counts[name]++;
    routes.push_back(
        {list_first ? "" : "layers", count == 0 ? "layers/" + name : strformat("layers/{}_{}", name, count), layer});
  }
  std::ranges::stable_sort(routes, {}, &Route::rank);
  return routes;
}

void visit_from(const PlacedLayer& placed, FunctionRef<void(const PlacedLayer&)> visit,
                std::unordered_set<const Layer*>& seen) {
  if (!seen.insert(placed.layer).second) return;
  visit(placed);
  for (const Route& route : routes_from(*placed.layer)) {
    visit_from({placed.prefix + route.path + '/', route.layer.get()}, visit, seen);
  }
}

}  // namespace

void for_each_placed(const Layer& model, FunctionRef<void(const PlacedLayer&)> visit) {
  std::unordered_set<const Layer*> seen;
  visit_from({"", &model}, visit, seen);
}

std::string variable_path(std::string_view prefix, size_t index) { return strformat("{}vars/{}", prefix, index); }

}  // namespace cornu::saving
