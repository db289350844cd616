// Traces one rank's part of a divided graph.

#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/core/ops/composites.h>
#include <cornu/core/ops/lowering.h>
#include <cornu/core/partition/buckets.h>
#include <cornu/core/partition/division.h>
#include <cornu/core/partition/partition.h>
#include <cornu/core/passes/passes.h>
#include <cornu/core/scope.h>
#include <cornu/core/trace.h>

#include <algorithm>

namespace cornu::partition {
namespace {

using ir::Op;

constexpr Form kByRows{Form::Kind::Split};

/// Changes the form of values, for one rank.
class Part {
 public:
  Part(int64_t rows, const Share& share) : rows_(rows), share_(share) {}

  const Share& share() const { return share_; }
  /// What the rank has of a length on a split axis.
  int64_t scaled(int64_t length) const { return length / rows_ * share_.count(rows_); }

  TensorSpec spec_of(const TensorSpec& whole, const Form& form) const {
    if (!form.is_split()) return whole;
    return {whole.shape.with(form.axis, scaled(whole.shape[form.axis])), whole.dtype};
  }

  Tensor to_whole(const Tensor& x, const Form& form, const TensorSpec& whole) const {
    if (!form.is_split()) return form.is_whole() ? x : sum_across_ranks(x);
    const Shape all = by_row(whole.shape, form);
    const Tensor own = prim::reshape(x, all.with(1, share_.count(rows_)));
    const Tensor placed = ir::apply(Op::Pad, {own}, ir::attr::Strided{{0, share_.first(rows_), 0}, {1, 1, 1}, all});
    return prim::reshape(sum_across_ranks(placed), whole.shape);
  }

  Tensor from_whole(const Tensor& x, const Form& form) const {
    if (form.is_whole()) return x;
    // A choice, so that the graphs of all ranks have the same edges.
    if (form.is_partial())
      return prim::select(Tensor::scalar(share_.rank == 0 ? 1 : 0, DType::Bool), x, prim::scalar(0, x));
    const int64_t first = share_.first(rows_);
    const int64_t count = share_.count(rows_);
    if (x.dim(form.axis) == rows_ * form.inner)
      return prim::slice(x, form.axis, first * form.inner, count * form.inner);
    const Tensor own = prim::slice(prim::reshape(x, by_row(x.shape(), form)), 1, first, count);
    return prim::reshape(own, spec_of(x.spec(), form).shape);
  }

 private:
  Shape by_row(const Shape& shape, const Form& form) const {
    Ints dims{shape[form.axis] / (rows_ * form.inner), rows_, form.inner};
    for (int64_t axis = 0; axis < shape.rank(); ++axis) {
      if (axis != form.axis) dims[axis < form.axis ? 0 : 2] *= shape[axis];
    }
    return dims;
  }

  int64_t rows_;
  Share share_;
};

/// Every rank checks each rank's first failure.
void check_across_ranks(const Tensors& operands, const ir::Attributes& message, const Share& share) {
  const int64_t size = operands[0].numel();
  const Tensor failure = ir::apply(Op::ArgMin, {prim::reshape(prim::cast(operands[0], DType::Float32), {1, 1, size})});
  Tensors all;
  for (const Tensor& operand : operands) {
    const Tensor own = prim::reshape(ir::apply(Op::Gather, {prim::reshape(operand, {1, size, 1}), failure}), {1});
    all.push_back(Part(share.ranks, share).to_whole(own, kByRows, {{share.ranks}, operand.dtype()}));
  }
  ir::apply(ir::primitive(Op::Check), all, message);
}

class PartTracer {
 public:
  PartTracer(const Division& division, const Part& part)
      : division_(division), graph_(division.graph()), part_(part), held_(graph_.value_count()) {}

  Tensors run(std::span<const Tensor> arguments) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      held_[graph_.parameters()[i]].emplace_back(division_.parameter_forms()[i], arguments[i]);
    }
    for (size_t position = 0; position < graph_.nodes().size(); ++position) {
      const ir::Node& node = graph_.nodes()[position];
      const NameScope layer = NameScope::replacing(node.scope);
      for (const Division::Way& way : division_.ways(position)) {
        const Tensors results = compute(node, way, tensors_of(node.inputs, way.forms));
        for (size_t i = 0; i < results.size(); ++i) {
          held_[node.outputs[i]].emplace_back(way.forms[node.inputs.size() + i], results[i]);
        }
      }
      // A sum across the ranks follows its terms at once, so that it can travel during later work.
      for (const ir::Value value : node.outputs) {
        for (const Form& form : division_.wanted(value)) in_form(value, form);
      }
    }
    return tensors_of(graph_.results(), division_.result_forms());
  }

 private:
  Tensor in_form(ir::Value value, const Form& form) {
    std::vector<std::pair<Form, Tensor>>& held = held_[value];
    for (const auto& [known, tensor] : held) {
      if (known == form) return tensor;
    }
    Tensor changed = form.is_whole() ? part_.to_whole(held[0].second, held[0].first, graph_.spec(value))
                                     : part_.from_whole(in_form(value, {}), form);
    held.emplace_back(form, changed);
    return changed;
  }

  Tensors tensors_of(const ir::Values& values, const Forms& forms) {
    Tensors tensors;
    for (size_t i = 0; i < values.size(); ++i) tensors.push_back(in_form(values[i], forms[i]));
    return tensors;
  }

  std::shared_ptr<const ir::Graph> trace_region(const Division& region) const {
    std::vector<TensorSpec> specs = region.graph().specs(region.graph().parameters());
    for (size_t i = 0; i < specs.size(); ++i) specs[i] = part_.spec_of(specs[i], region.parameter_forms()[i]);
    return std::make_shared<const ir::Graph>(trace_function(
        specs, [&](std::span<const Tensor> arguments) { return PartTracer(region, part_).run(arguments); }));
  }

  ir::Attributes attributes_of(const ir::Node& node, const Division::Way& way) const {
    ir::Attributes attributes = node.attributes;
    const Form& result = way.forms.back();
    if (!way.regions.empty()) {
      if (node.op() == Op::Cond) return ir::attr::Cond{trace_region(way.regions[0]), trace_region(way.regions[1])};
      std::get<ir::attr::Scan>(attributes).body = trace_region(way.regions[0]);
    } else if (!result.is_split()) {
      return attributes;
    } else if (auto* whole = std::get_if<ir::attr::Result>(&attributes)) {
      whole->spec = part_.spec_of(graph_.spec(node.outputs[0]), result);
    } else if (auto* where = std::get_if<ir::attr::Strided>(&attributes)) {
      where->shape = part_.spec_of(graph_.spec(node.outputs[0]), result).shape;
      where->start[result.axis] = part_.scaled(where->start[result.axis]);
    } else if (auto* pieces = std::get_if<ir::attr::Pieces>(&attributes);
               pieces != nullptr && pieces->axis == result.axis) {
      for (int64_t& size : pieces->sizes) size = part_.scaled(size);
    }
    return attributes;
  }

  Tensors compute(const ir::Node& node, const Division::Way& way, const Tensors& operands) const {
    if (way.forms[0].is_split() && node.op() == Op::Check) {
      check_across_ranks(operands, node.attributes, part_.share());
      return {};
    }
    if (way.forms[0].is_split() && composite::is_share_mean(node)) {
      const Tensor mean = ops::kept_mean(operands[0], node.get<ir::attr::Composite>().ints);
      return {prim::broadcast(mean, mean.shape().with(0, operands[0].dim(0)))};
    }
    return ir::apply(*node.primitive, operands, attributes_of(node, way));
  }

  const Division& division_;
  const ir::Graph& graph_;
  const Part& part_;
  /// For each value, the forms that it has so far.
  std::vector<std::vector<std::pair<Form, Tensor>>> held_;
};

/// Ranks may have different processors, so what a backend would claim is left for later.
bool is_left_whole(const ir::Graph& /*graph*/, const ir::Node& node) {
  return node.op() == Op::Conv || node.op() == Op::ConvInputGrad || node.op() == Op::ConvKernelGrad ||
         composite::is_share_mean(node);
}

}  // namespace

ir::Graph divide(const ir::Graph& graph, const std::vector<bool>& split, int64_t rows, const Share& share) {
  const ir::Graph tidy = passes::optimize(graph, &is_left_whole);
  const Part part(rows, share);
  // If some rank has no row, the ranks pool the rows and all compute the whole batch.
  const bool pooled = rows < share.ranks;
  const std::vector<TensorSpec> wholes = tidy.specs(tidy.parameters());
  std::vector<TensorSpec> specs;
  Forms forms;
  for (size_t i = 0; i < split.size(); ++i) {
    specs.push_back(part.spec_of(wholes[i], split[i] ? kByRows : Form()));
    forms.push_back(split[i] && !pooled ? kByRows : Form());
  }
  Division division(tidy, forms, rows);
  division.want_results(Forms(tidy.results().size()));
  if (const ir::Node* mixer = division.costly_mixer()) {
    write_log(LogLevel::Warning,
              strformat("a {}{}{} mixes the samples of a batch, so every rank computes it for the whole batch",
                        mixer->primitive->name, mixer->scope.empty() ? "" : " in ", mixer->scope));
  }
  const auto own = [&](std::span<const Tensor> given) {
    Tensors arguments(given.begin(), given.end());
    for (size_t i = 0; i < split.size(); ++i) {
      if (split[i] && pooled) arguments[i] = part.to_whole(given[i], kByRows, wholes[i]);
    }
    return PartTracer(division, part).run(arguments);
  };
  return fill_buckets(passes::remove_dead_code(trace_function(specs, own)));
}

}  // namespace cornu::partition
