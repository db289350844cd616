#include <cornu/core/format.h>
#include <cornu/core/scope.h>
#include <cornu/trainer/compile/by_name.h>
#include <cornu/trainer/compile/compiled_metrics.h>

#include <algorithm>

namespace cornu {
namespace {

using MetricTree = Tree<Ref<Metric>>;

MetricTree made(const PerOutput<Metric>& given) {
  return given.tree().map(
      [](const Choice<Metric>& choice) { return choice.object ? choice.object : metric_named(choice.name); });
}

std::vector<MetricTree> metrics_by_output(const MetricTree& given, const Outputs& outputs, std::string_view what) {
  if (given.flatten().empty()) return {};
  if (outputs.size() == 1 && !given.is_dict()) return {given};
  // One object can't measure several outputs.
  return outputs.share_out(given.is_leaf() ? MetricTree::list({given}) : given, what);
}

}  // namespace

CompiledMetrics::CompiledMetrics(const PerOutput<Metric>& plain, const PerOutput<Metric>& weighted)
    : Metric("compile_metrics"), plain_(made(plain)), weighted_(made(weighted)) {
  const auto hold = [&](const Ref<Metric>& metric) {
    if (std::ranges::find(metrics(), metric) != metrics().end()) {
      fail("compile: the metric \"{}\" is given twice; each use needs an object of its own", metric->name());
    }
    add_metric(metric);
  };
  plain_.for_each(hold);
  weighted_.for_each(hold);
}

void CompiledMetrics::bind(const Outputs& outputs) {
  std::vector<Entry> entries;
  std::vector<std::string> keys;
  for (const bool weighted : {false, true}) {
    const auto parts =
        metrics_by_output(weighted ? weighted_ : plain_, outputs, weighted ? "weighted_metrics" : "metrics");
    for (size_t i = 0; i < parts.size(); ++i) {
      const std::string prefix = outputs.size() > 1 && !outputs.name(i).empty() ? outputs.name(i) + "_" : "";
      parts[i].for_each([&](const Ref<Metric>& metric) {
        std::string key = prefix + metric->name();
        if (weighted && std::ranges::find(keys, key) != keys.end()) key = prefix + "weighted_" + metric->name();
        keys.push_back(unused_name(key, keys));
        entries.push_back({metric, i, weighted, keys.back()});
      });
    }
  }
  entries_ = std::move(entries);
  outputs_ = outputs;
}

void CompiledMetrics::update(const TensorTree& y, const TensorTree& y_pred, const TensorTree& sample_weight,
                             const std::vector<size_t>& supervised) {
  const NameScope scope("metrics");
  const Outputs& outputs = outputs_.value();  // NOLINT(bugprone-unchecked-optional-access)
  const Tensors predictions = outputs.predictions(y_pred);
  const Tensors targets = outputs.targets(y, supervised);
  const Tensors weights = outputs.sample_weights(sample_weight);
  for (const auto& [metric, output, weighted, key] : entries_) {
    if (!targets[output].defined()) fail("{} has a metric, but y has no target for it", outputs.describe(output));
    try {
      metric->update_state(targets[output], predictions[output], weighted ? weights[output] : Tensor());
    } catch (Error& error) {
      error.add_context(strformat("in the metric \"{}\"", key));
      throw;
    }
  }
}

void CompiledMetrics::update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) {
  if (!bound()) bind(Outputs(y_pred, {}));
  update(y_true, y_pred, sample_weight, {});
}

Tensor CompiledMetrics::result() const {
  fail<StateError>("the compiled metrics have a result each: read them with named_results()");
}

std::vector<std::pair<std::string, Tensor>> CompiledMetrics::named_results() const {
  std::vector<std::pair<std::string, Tensor>> results;
  for (const Entry& entry : entries_) {
    for (auto& [name, value] : entry.metric->named_results()) {
      if (name == entry.metric->name()) {
        name = entry.key;
      } else if (entry.key != entry.metric->name()) {
        name = strformat("{}_{}", entry.key, name);
      }
      results.emplace_back(std::move(name), std::move(value));
    }
  }
  return results;
}

}  // namespace cornu
