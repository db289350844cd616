#pragma once

#include <cornu/core/shape.h>

#include <optional>

namespace cornu::kernel {

/// Where the elements of an array lie, in row-major order of its axes. All figures count elements.
struct Layout {
  struct Axis {
    int64_t size = 1;
    int64_t stride = 0;
    bool operator==(const Axis&) const = default;
  };

  int64_t offset = 0;
  std::vector<Axis> axes;

  /// The shortest form: no axis of size 1, and no two neighbours that one axis could stand for.
  static Layout of(const Shape& shape, const Ints& strides, int64_t offset = 0);
  static Layout dense(int64_t size) { return of({size}, {1}); }

  /// Whether the elements follow each other with no gap. The layout must be in its shortest form.
  bool is_run() const { return axes.empty() || (axes.size() == 1 && axes[0].stride == 1); }
  /// The same elements in the same order under other sizes, if strides can express that.
  std::optional<Ints> strides_for(const Ints& sizes) const;

  bool operator==(const Layout&) const = default;
};

/// The loops that can walk several layouts of one size together, kept as the set of sizes of their inner parts.
class LoopOrder {
 public:
  /// Cuts the loops where the layout's axes meet.
  void include(const Layout& layout);
  void include(const LoopOrder& other);
  /// False if no loops serve all the layouts, as for 2x3 with 3x2.
  bool is_possible() const;
  /// The loops' lengths, outermost first; at least one.
  Ints sizes(int64_t total) const;

 private:
  void cut(int64_t inner_size);
  Ints cuts_;
};

}  // namespace cornu::kernel
