// Compiling a model, and its settings and metrics.

#include <cornu/core/environment.h>
#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/trainer/loop/feed.h>
#include <cornu/trainer/optimizers/loss_scale_optimizer.h>
#include <cornu/trainer/state.h>

#include <algorithm>
#include <map>

namespace cornu {
namespace {

using Compiled = TrainerState::Compiled;

/// The metrics in the order in which Keras lists their values.
std::vector<Ref<Metric>> in_listing_order(const Layer& layer, const Compiled* compiled) {
  std::vector<Ref<Metric>> all;
  if (compiled != nullptr) {
    all.emplace_back(compiled->loss_tracker);
    if (compiled->metrics) all.emplace_back(compiled->metrics);
    all.insert(all.end(), compiled->loss.trackers().begin(), compiled->loss.trackers().end());
  }
  for (const Ref<Metric>& metric : layer.tracked_metrics()) all.push_back(metric);
  return all;
}

/// Of two results with one name, the later counts: a model may track its own "loss".
TensorTree results_of(const std::vector<Ref<Metric>>& metrics) {
  std::vector<TensorTree::Entry> entries;
  for (const Ref<Metric>& metric : metrics) {
    for (auto& result : metric->named_results()) {
      std::erase_if(entries, [&](const TensorTree::Entry& entry) { return entry.first == result.first; });
      entries.emplace_back(std::move(result.first), std::move(result.second));
    }
  }
  return TensorTree::dict(std::move(entries));
}

/// The dicts in dicts that these paths of keys, such as "heads/price", lead through.
TensorTree nested_by_path(const std::vector<std::string>& paths) {
  std::map<std::string, std::vector<std::string>> below;
  for (const std::string& path : paths) {
    const size_t slash = path.find('/');
    std::vector<std::string>& rests = below[path.substr(0, slash)];
    if (slash != std::string::npos) rests.push_back(path.substr(slash + 1));
  }
  std::vector<TensorTree::Entry> entries;
  for (const auto& [key, rests] : below)
    entries.emplace_back(key, rests.empty() ? TensorTree(Tensor()) : nested_by_path(rests));
  return TensorTree::dict(std::move(entries));
}

/// How the outputs are laid out, as far as their names or else the losses tell.
TensorTree likely_outputs(const std::vector<std::string>& names, const CompileOptions& options) {
  if (names.empty() && options.loss.tree().is_dict())
    return options.loss.tree().map([](const Choice<Loss>&) { return Tensor(); });
  TensorTree nested = nested_by_path(names);
  if (!names.empty() && leaf_names(nested, {}) == names) return nested;
  return Tensors(std::max<size_t>(names.size(), 1));
}

}  // namespace

TrainerState::Compiled::Compiled(const CompileOptions& given)
    : options(given), loss_tracker(metrics::Mean({.name = "loss"})), loss(given.loss, given.loss_weights) {
  const Ref<CompiledMetrics> all = make<CompiledMetrics>(given.metrics, given.weighted_metrics);
  if (!all->metrics().empty()) metrics = all;
}

TrainerState& TrainerState::of(const Trainer& model) {
  if (!model.trainer_state_) fail<StateError>("this model was moved from");
  return *model.trainer_state_;
}

Compiled& TrainerState::require_compiled(std::string_view action) const {
  if (!compiled && unrestored) throw StateError(unrestored->reason);
  if (!compiled) fail<StateError>("call compile() before {}()", action);
  return *compiled;
}

std::vector<std::string> TrainerState::in_metric_order(const Trainer& model, const Compiled& compiled,
                                                       const std::vector<std::string>& names) {
  std::vector<std::string> ordered;
  const auto take = [&](const std::string& name) {
    if (std::ranges::count(names, name) > std::ranges::count(ordered, name)) ordered.push_back(name);
  };
  for (const Ref<Metric>& metric : in_listing_order(model.as_layer(), &compiled)) {
    if (metric.get() != compiled.metrics.get()) {
      take(metric->name());
      continue;
    }
    for (const Ref<Metric>& held : metric->metrics()) take(held->name());
  }
  for (const std::string& name : names) take(name);
  return ordered;
}

Trainer::Trainer() : trainer_state_(std::make_unique<TrainerState>()) {}
Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

const Layer& Trainer::as_layer() const {
  const auto* layer = dynamic_cast<const Layer*>(this);
  if (layer == nullptr) fail<StateError>("a class that derives from Trainer must also derive publicly from a Layer");
  return *layer;
}

Layer& Trainer::as_layer() { return const_cast<Layer&>(std::as_const(*this).as_layer()); }

void Trainer::compile(const CompileOptions& options) {
  TrainerState& state = TrainerState::of(*this);
  if (as_layer().compute_dtype() == DType::Float16 && options.auto_scale_loss && options.optimizer &&
      dynamic_cast<const optimizers::LossScaleOptimizer*>(&*options.optimizer) == nullptr) {
    CompileOptions scaled = options;
    scaled.optimizer = optimizers::LossScaleOptimizer(options.optimizer, {.name = "loss_scale_optimizer"});
    compile(scaled);
    return;
  }
  check_argument("compile", "steps_per_execution", options.steps_per_execution, rules::kPositive);
  auto fresh = std::make_unique<Compiled>(options);
  const bool both = options.run_eagerly.value_or(false) && options.jit_compile.value_or(false);
  if (both) write_log(LogLevel::Warning, "run_eagerly and jit_compile are both true; the model will run eagerly");
  run_eagerly = options.run_eagerly;
  jit_compile = both ? false : options.jit_compile;
  state.steps_per_execution = options.steps_per_execution;
  if (!compiled() || options.optimizer != optimizer()) state.unrestored.reset();
  state.compiled = std::move(fresh);
  clear_programs();
}

bool Trainer::compiled() const { return TrainerState::of(*this).compiled != nullptr; }

CompileOptions Trainer::compile_options() const {
  CompileOptions options = TrainerState::of(*this).require_compiled("compile_options").options;
  options.run_eagerly = run_eagerly;
  options.steps_per_execution = steps_per_execution();
  options.jit_compile = jit_compile;
  return options;
}

std::vector<std::string> Trainer::input_names() const { return {}; }
std::vector<std::string> Trainer::output_names() const { return {}; }

std::vector<Ref<Metric>> Trainer::metrics() const {
  std::vector<Ref<Metric>> all = as_layer().tracked_metrics();
  if (const auto& compiled = TrainerState::of(*this).compiled) {
    all.insert(all.begin(), compiled->loss_tracker);
    if (compiled->metrics) all.emplace_back(compiled->metrics);
    all.insert(all.end(), compiled->loss.trackers().begin(), compiled->loss.trackers().end());
  }
  return all;
}

std::vector<std::string> Trainer::metrics_names() const {
  const auto& compiled = TrainerState::of(*this).compiled;
  if (!compiled) return {};
  if (compiled->evaluated_names) return *compiled->evaluated_names;
  if (compiled->loss.bound() || (compiled->metrics && compiled->metrics->bound())) {
    return TrainerState::in_metric_order(*this, *compiled, get_metrics_result().keys());
  }
  // No outputs have been seen, so a copy is bound to what is known of them.
  Compiled trial(compiled->options);
  const std::vector<std::string> declared = output_names();
  const Outputs outputs(likely_outputs(declared, compiled->options), declared);
  if (!trial.loss.empty()) trial.loss.bind(outputs);
  if (trial.metrics) trial.metrics->bind(outputs);
  return TrainerState::in_metric_order(*this, trial, results_of(in_listing_order(as_layer(), &trial)).keys());
}

TensorTree Trainer::get_metrics_result() const {
  return results_of(in_listing_order(as_layer(), TrainerState::of(*this).compiled.get()));
}

void Trainer::reset_metrics() {
  for (const Ref<Metric>& metric : metrics()) metric->reset_state();
}

const Ref<metrics::Mean>& Trainer::loss_tracker() const {
  static const Ref<metrics::Mean> kNone;
  return compiled() ? trainer_state_->compiled->loss_tracker : kNone;
}

Ref<Metric> Trainer::compile_metrics() const { return compiled() ? trainer_state_->compiled->metrics : nullptr; }

const Ref<Optimizer>& Trainer::optimizer() const {
  static const Ref<Optimizer> kNone;
  return compiled() ? trainer_state_->compiled->options.optimizer : kNone;
}

Mode Trainer::mode() const {
  if (run_eagerly.value_or(false)) return Mode::Eager;
  if (jit_compile.value_or(false)) return Mode::Jit;
  const Mode usual = default_mode();
  const bool ruled_out = usual == Mode::Eager ? run_eagerly.has_value() : jit_compile.has_value();
  return ruled_out ? Mode::Graph : usual;
}

void Trainer::set_mode(Mode mode) {
  run_eagerly = mode == Mode::Eager;
  jit_compile = mode == Mode::Jit;
}

int64_t Trainer::steps_per_execution() const { return TrainerState::of(*this).steps_per_execution; }

void Trainer::set_steps_per_execution(int64_t steps) {
  TrainerState::of(*this).steps_per_execution = checked("Trainer", "steps_per_execution", steps, rules::kPositive);
}

int Trainer::threads() const { return TrainerState::of(*this).threads.value_or(thread_count()); }

void Trainer::set_threads(std::optional<int> count) {
  TrainerState& state = TrainerState::of(*this);
  state.threads = count ? std::optional(parse_thread_count(std::to_string(*count))) : std::nullopt;
  ++state.generation;
}

std::shared_ptr<const Program> Trainer::train_program(const SpecTree& x, const SpecTree& y,
                                                      const SpecTree& sample_weight) {
  TrainerState& state = TrainerState::of(*this);
  state.require_compiled("train_program");
  if (mode() == Mode::Eager) fail<StateError>("a model in eager mode has no program");
  return state.program(*this, Step::Train, mode(), pack_specs(x, y, sample_weight));
}

void Trainer::clear_programs() {
  TrainerState& state = TrainerState::of(*this);
  for (ProgramCache& cache : state.programs) cache.clear();
  ++state.generation;
  state.rehearsed = false;
}

const History& Trainer::history() const { return TrainerState::of(*this).history; }
const ShuffleState& Trainer::shuffle_state() const { return TrainerState::of(*this).shuffle; }

void Trainer::set_shuffle_state(const ShuffleState& state) {
  // Far above any real count, and far enough below the limit that adding epochs can't overflow.
  constexpr int64_t kMostPasses = int64_t{1} << 60;
  for (const int64_t pass : {state.first_pass, state.next_pass}) {
    if (pass < 0 || pass > kMostPasses) fail("a shuffle state can't be at pass {}", pass);
  }
  TrainerState::of(*this).shuffle = state;
}

}  // namespace cornu
