#include <cornu/core/passes/passes.h>
#include <cornu/core/passes/rewriter.h>

#include <algorithm>
#include <unordered_map>

namespace cornu::passes {
namespace {

/// Rebuilds one scan. What it makes needless is left in place for remove_dead_code.
class Hoister {
 public:
  Hoister(Rewriter& outer, const Draft& draft)
      : outer_(outer), draft_(draft), scan_(draft.get<ir::attr::Scan>()), old_(*scan_.body), uses_(old_.value_count()) {
    for (const ir::Node& node : old_.nodes()) {
      for (const ir::Value input : node.inputs) ++uses_[input];
    }
    for (size_t i = scan_.carries; i < draft.inputs.size(); ++i) {
      (i < scan_.carries + scan_.sliced ? rows_ : whole_)[old_.parameters()[i]] = draft.inputs[i];
    }
  }

  ir::Values run() {
    copy_body();
    const std::vector<Sum> sums = find_sums();
    for (const Sum& sum : sums) {
      stack(sum.product->inputs[0]);
      stack(sum.product->inputs[1]);
    }
    const std::span<const ir::Value> ys = std::span(old_.results()).subspan(scan_.carries);
    for (const ir::Value y : ys) stack(trailing_product(y) != nullptr ? trailing_product(y)->inputs[0] : y);

    ir::Values results = emit_scan();
    for (const Sum& sum : sums) {
      const ir::Values operands{as_matrix(sum.product->inputs[0]), as_matrix(sum.product->inputs[1])};
      const ir::Value total = outer_.emit(ir::Op::MatMul, operands, sum.product->attributes);
      results[sum.carry] = outer_.emit(ir::Op::Add, {draft_.inputs[sum.carry], total});
    }
    for (size_t carry = 0; carry < scan_.carries; ++carry) {
      const ir::Node* term = term_of(carry);
      if (term != nullptr && term->op() == ir::Op::Reshape) term = old_.producer(term->inputs[0]);
      if (term == nullptr || !sums_stacked_rows(*term)) continue;
      const ir::Value total = outer_.emit(ir::Op::ReduceSum, {as_matrix(term->inputs[0])}, term->attributes);
      const Shape& shape = old_.spec(old_.parameters()[carry]).shape;
      results[carry] = outer_.emit(ir::Op::Add, {draft_.inputs[carry], outer_.reshape(total, shape)});
    }
    for (const ir::Value y : ys) results.push_back(rows_.contains(y) ? rows_.at(y) : whole_product(*old_.producer(y)));
    return results;
  }

 private:
  /// A carry that only adds up transpose(a) @ b.
  struct Sum {
    size_t carry;
    const ir::Node* product;
  };

  const ir::Node* product_of(ir::Value value, bool transpose_a) const {
    const ir::Node* node = old_.producer(value);
    const bool fits = node != nullptr && node->op() == ir::Op::MatMul && old_.spec(value).shape.rank() == 2 &&
                      node->get<ir::attr::MatMul>().transpose_a == transpose_a;
    return fits ? node : nullptr;
  }
  const ir::Node* product_with_whole(ir::Value value) const {
    const ir::Node* node = product_of(value, false);
    return node != nullptr && whole_.contains(node->inputs[1]) ? node : nullptr;
  }
  /// A product that the loop only returns.
  const ir::Node* trailing_product(ir::Value value) const {
    const auto carried = std::span(old_.results()).first(scan_.carries);
    return uses_[value] == 0 && !rows_.contains(value) && std::ranges::count(carried, value) == 0
               ? product_with_whole(value)
               : nullptr;
  }

  /// All steps' values of a body's matrix, one below the other.
  ir::Value as_matrix(ir::Value inner) {
    const Shape& shape = old_.spec(inner).shape;
    return outer_.reshape(rows_.at(inner), {scan_.length * shape[0], shape[1]});
  }
  ir::Value whole_product(const ir::Node& node) {
    const Shape& shape = old_.spec(node.outputs[0]).shape;
    const ir::Value product =
        outer_.emit(ir::Op::MatMul, {as_matrix(node.inputs[0]), whole_.at(node.inputs[1])}, node.attributes);
    return outer_.reshape(product, {scan_.length, shape[0], shape[1]});
  }

  /// Copies the body, with a new sliced parameter in place of each product of a row and a whole operand.
  void copy_body() {
    renamed_.resize(old_.value_count());
    for (const ir::Value value : old_.parameters()) renamed_[value] = body_.add_parameter(old_.spec(value));
    parameters_ = body_.parameters();
    operands_ = draft_.inputs;
    for (const ir::Node& node : old_.nodes()) {
      if (node.op() == ir::Op::MatMul && product_with_whole(node.outputs[0]) != nullptr &&
          rows_.contains(node.inputs[0])) {
        const ir::Value value = node.outputs[0];
        rows_[value] = whole_product(node);
        renamed_[value] = body_.add_parameter(old_.spec(value));
        const auto at = static_cast<int64_t>(scan_.carries + scan_.sliced++);
        parameters_.insert(parameters_.begin() + at, renamed_[value]);
        operands_.insert(operands_.begin() + at, rows_[value]);
        continue;
      }
      ir::Values inputs = node.inputs;
      for (ir::Value& input : inputs) input = renamed_[input];
      const ir::Values added =
          body_.add_node(*node.primitive, node.attributes, inputs, old_.specs(node.outputs), node.scope);
      for (size_t i = 0; i < added.size(); ++i) renamed_[node.outputs[i]] = added[i];
    }
  }

  /// What each step adds to a carry that is used for nothing else, or null.
  const ir::Node* term_of(size_t carry) const {
    const ir::Value total = old_.parameters()[carry];
    const ir::Node* add = old_.producer(old_.results()[carry]);
    const bool only_adds = add != nullptr && add->op() == ir::Op::Add && add->inputs[0] == total && uses_[total] == 1 &&
                           uses_[add->outputs[0]] == 0 && old_.spec(add->inputs[1]) == old_.spec(total);
    return only_adds ? old_.producer(add->inputs[1]) : nullptr;
  }

  /// Whether the node adds up the rows of a matrix that exists outside for all steps, as a bias's gradient does.
  bool sums_stacked_rows(const ir::Node& node) const {
    return node.op() == ir::Op::ReduceSum && rows_.contains(node.inputs[0]) &&
           old_.spec(node.inputs[0]).shape.rank() == 2 && node.get<ir::attr::Axes>() == ir::attr::Axes{{0}};
  }

  std::vector<Sum> find_sums() const {
    std::vector<Sum> sums;
    for (size_t i = 0; i < scan_.carries; ++i) {
      const ir::Node* term = term_of(i);
      const ir::Node* product = term != nullptr ? product_of(term->outputs[0], true) : nullptr;
      if (product != nullptr && !product->get<ir::attr::MatMul>().transpose_b) sums.push_back({i, product});
    }
    return sums;
  }

  /// Has the loop return every step's value, unless they exist outside already.
  void stack(ir::Value inner) {
    if (!rows_.contains(inner) && std::ranges::count(stacked_, inner) == 0) stacked_.push_back(inner);
  }

  /// Returns the last carries.
  ir::Values emit_scan() {
    ir::Values results;
    for (size_t i = 0; i < scan_.carries; ++i) results.push_back(renamed_[old_.results()[i]]);
    for (const ir::Value value : stacked_) results.push_back(renamed_[value]);
    body_.set_parameters(parameters_);
    body_.set_results(results);
    scan_.body = std::make_shared<const ir::Graph>(std::move(body_));
    const std::vector<TensorSpec> specs = draft_.primitive->infer(outer_.graph().specs(operands_), scan_);

    ir::Values outputs = outer_.keep({draft_.primitive, scan_, operands_, specs});
    for (size_t i = 0; i < stacked_.size(); ++i) rows_[stacked_[i]] = outputs[scan_.carries + i];
    outputs.resize(scan_.carries);
    return outputs;
  }

  Rewriter& outer_;
  const Draft& draft_;
  ir::attr::Scan scan_;
  const ir::Graph& old_;
  std::vector<int> uses_;
  /// From a value of the old body to the outer value that holds it for all steps, or that it is.
  std::unordered_map<ir::Value, ir::Value> rows_;
  std::unordered_map<ir::Value, ir::Value> whole_;

  ir::Graph body_;
  ir::Values renamed_;
  ir::Values parameters_;
  ir::Values operands_;
  ir::Values stacked_;
};

Rewriter::Replacement hoist_from(Rewriter& rewriter, const Draft& draft) {
  return draft.op() == ir::Op::Scan ? Rewriter::Replacement(Hoister(rewriter, draft).run()) : std::nullopt;
}

}  // namespace

ir::Graph hoist_products(const ir::Graph& graph) { return Rewriter::run(graph, &hoist_from, &hoist_products); }

}  // namespace cornu::passes
