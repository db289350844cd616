#include <cornu/core/format.h>
#include <cornu/trainer/optimizers/multi_optimizer.h>

#include <algorithm>
#include <map>

namespace cornu::optimizers {
namespace {

const Registration kMulti([] { register_builtin<MultiOptimizer>("keras.optimizers", "MultiOptimizer"); });

constexpr std::string_view kSharedObject = "shared_object_id";

Config write_map(const OptimizerMap& map) {
  std::vector<Ref<Optimizer>> uses{map.default_optimizer()};
  for (const auto& entry : map.entries()) uses.push_back(entry.second);
  const auto write = [&](const Ref<Optimizer>& optimizer) {
    // Beyond the numbers that a file's layers have.
    constexpr int64_t kFirstId = int64_t{1} << 32;
    Config object = write_config(optimizer);
    if (std::ranges::count(uses, optimizer) > 1) {
      object.set(kSharedObject, kFirstId + (std::ranges::find(uses, optimizer) - uses.begin()));
    }
    return object;
  };
  Config entries = Config::dict();
  for (const auto& [key, optimizer] : map.entries()) entries.set(key, write(optimizer));
  const Config config =
      Config::dict({{"default_optimizer", write(map.default_optimizer())}, {"optimizer_map", entries}});
  return Config::dict(
      {{"module", "keras.optimizers"}, {"class_name", "OptimizerMap"}, {"config", config}, {"registered_name", {}}});
}

OptimizerMap read_map(const Config& object) {
  if (object["class_name"] != "OptimizerMap")
    fail("optimizer_map must be an OptimizerMap, got a {}", object["class_name"]);
  std::map<int64_t, Ref<Optimizer>> shared;
  const auto read = [&](const Config& saved) {
    const Config* id = saved.is_dict() ? saved.find(kSharedObject) : nullptr;
    auto optimizer = read_config<Ref<Optimizer>>(saved);
    return id != nullptr ? shared.emplace(id->as_int(), optimizer).first->second : optimizer;
  };
  ConfigReader reader(object["config"]);
  const Ref<Optimizer> usual = read(reader.take<Config>("default_optimizer"));
  const auto saved = reader.take<Config>("optimizer_map");
  reader.finish();
  OptimizerMap::Entries entries;
  for (const std::string& key : saved.keys()) entries.emplace_back(key, read(saved[key]));
  return OptimizerMap(usual, std::move(entries));
}

template <class T>
std::vector<T> items_at(const std::vector<T>& items, const std::vector<size_t>& positions) {
  std::vector<T> picked;
  for (const size_t position : positions) picked.push_back(items[position]);
  return picked;
}

}  // namespace

OptimizerMap::OptimizerMap(Ref<Optimizer> default_optimizer, Entries optimizer_map)
    : default_(std::move(default_optimizer)), entries_(std::move(optimizer_map)) {
  const auto check = [](const Ref<Optimizer>& optimizer, const std::string& what) {
    if (!optimizer || !optimizer->inner_optimizers().empty()) {
      fail("OptimizerMap: {} must be an optimizer that holds no others", what);
    }
  };
  check(default_, "default_optimizer");
  for (const auto& [key, optimizer] : entries_) {
    check(optimizer, strformat(R"(the entry "{}")", key));
    if (std::ranges::count(entries_, key, &Entries::value_type::first) > 1)
      fail(R"(OptimizerMap: "{}" occurs twice)", key);
    patterns_.emplace_back("OptimizerMap", key);
  }
}

const Ref<Optimizer>& OptimizerMap::operator[](const std::string& name) const {
  const auto exact = std::ranges::find(entries_, name, &Entries::value_type::first);
  if (exact != entries_.end()) return exact->second;
  const Entries::value_type* found = nullptr;
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (!patterns_[i].matches(name)) continue;
    if (found != nullptr)
      fail(R"(OptimizerMap: "{}" matches both "{}" and "{}")", name, found->first, entries_[i].first);
    found = &entries_[i];
  }
  return found != nullptr ? found->second : default_;
}

MultiOptimizer::MultiOptimizer(OptimizerMap optimizer_map, const Options& options)
    : Optimizer(
          "MultiOptimizer",
          OptimizerOptions{.learning_rate = 0.0, .loss_scale_factor = options.loss_scale_factor, .name = options.name}),
      map_(std::move(optimizer_map)) {
  for (const auto& entry : map_.entries()) hold(entry.second);
  hold(map_.default_optimizer());
}

// Keras names the groups of a list's items by their class and a count.
void MultiOptimizer::hold(const Ref<Optimizer>& optimizer) {
  const Optimizer& added = *optimizer;
  int64_t count = 0;
  for (const Inner& inner : inner_optimizers()) {
    if (inner.optimizer == optimizer) return;
    const Optimizer& held = *inner.optimizer;
    if (typeid(held) == typeid(added)) ++count;
  }
  const std::string path = "optimizers/" + snake_case(class_name_of(typeid(added)));
  add_inner(count == 0 ? path : strformat("{}_{}", path, count), optimizer);
}

MultiOptimizer MultiOptimizer::from_config(const Config& config) {
  ConfigReader reader(config);
  OptimizerMap map = read_map(reader.take<Config>("optimizer_map"));
  return MultiOptimizer(std::move(map), reader.finish<Options>());
}

Config MultiOptimizer::get_config() const {
  return Config::dict({{"optimizer_map", write_map(map_)},
                       {"loss_scale_factor", Optimizer::get_config()["loss_scale_factor"]},
                       {"name", name()}});
}

void MultiOptimizer::set_learning_rate(double /*rate*/) {
  fail<StateError>(R"(optimizer "{}" has no learning rate of its own: each optimizer in its map has one)", name());
}

std::vector<std::vector<size_t>> MultiOptimizer::share_out(const Variables& variables) const {
  const std::vector<Inner>& inner = inner_optimizers();
  std::vector<std::vector<size_t>> shares(inner.size());
  for (size_t i = 0; i < variables.size(); ++i) {
    shares[std::ranges::find(inner, map_[variables[i].name()], &Inner::optimizer) - inner.begin()].push_back(i);
  }
  return shares;
}

void MultiOptimizer::build_slots(const Variables& variables) {
  const auto shares = share_out(variables);
  for (size_t i = 0; i < shares.size(); ++i)
    build_inner(*inner_optimizers()[i].optimizer, items_at(variables, shares[i]));
}

void MultiOptimizer::update(const Tensors& gradients, const Variables& variables, const Tensor& /*learning_rate*/) {
  const auto shares = share_out(variables);
  for (size_t i = 0; i < shares.size(); ++i) {
    inner_optimizers()[i].optimizer->apply(items_at(gradients, shares[i]), items_at(variables, shares[i]));
  }
}

}  // namespace cornu::optimizers
