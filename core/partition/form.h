#pragma once

#include <cornu/core/ir/graph.h>

#include <optional>

namespace cornu::partition {

/// How the ranks hold a value.
struct Form {
  enum class Kind : uint8_t {
    Whole,    ///< Each has all of it.
    Split,    ///< Each has the part that belongs to its rows of the batch.
    Partial,  ///< It is the sum of what they have.
  };

  Kind kind = Kind::Whole;
  /// A split value's axis counts through (outer, row of the batch, inner).
  int64_t axis = 0;
  int64_t inner = 1;

  bool is_whole() const { return kind == Kind::Whole; }
  bool is_split() const { return kind == Kind::Split; }
  bool is_partial() const { return kind == Kind::Partial; }
  bool operator==(const Form&) const = default;
};

using Forms = std::vector<Form>;

/// The forms of a node's operands and then its results, with which each rank can compute the node by itself, given
/// that one of those, the `port`, is split so. Nothing if the node mixes the batch's `rows` there.
std::optional<Forms> forms_around(const ir::Graph& graph, const ir::Node& node, size_t port, const Form& split,
                                  int64_t rows);

}  // namespace cornu::partition
