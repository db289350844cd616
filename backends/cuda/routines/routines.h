#pragma once
// What runs the calls of a plan. Code is generated once the plan has given every operand its address.

#include <cornu/backends/cuda/device/gpu.h>
#include <cornu/core/plan/target.h>

#include <functional>
#include <variant>

namespace cornu::cuda {

/// The addresses and the stream of one run.
struct Frame {
  std::vector<CUdeviceptr> table;
  CUstream stream = nullptr;

  CUdeviceptr value(const Argument& argument) const {
    return (argument.slot == Argument::kNoSlot ? 0 : table[argument.slot]) + argument.offset;
  }
  void* at(const Place& place) const { return pointer_to(value(place.address)); }
};

/// Puts work on the frame's stream. It may be captured, so it neither allocates on the GPU nor waits.
using Command = std::function<void(Frame&)>;

/// A check leaves its number, from 1, and the offending value here, unless an earlier one has.
struct Failure {
  int64_t check;
  int64_t value;
};

struct Check {
  ir::attr::Message message;
  DType dtype;
};

/// A call in a finished plan, and the work that its routine makes of it.
struct Site {
  Gpu& gpu;
  std::vector<Place> operands;
  Place scratch;
  Place failure;
  /// Whether sizes should be written into the code.
  bool specialised;
  std::vector<Check>& checks;
  std::vector<std::variant<Piece, Command>> work = {};

  void add(PieceBuilder& piece) { work.emplace_back(piece.finish()); }
};

/// Every routine in this backend's plans.
class Routine final : public plan::Routine {
 public:
  using Fill = std::function<void(Site&)>;
  Routine(std::string description, size_t scratch_bytes, Fill fill)
      : description_(std::move(description)), scratch_bytes_(scratch_bytes), fill_(std::move(fill)) {}

  std::string describe() const override { return description_; }
  size_t prepare(int64_t /*rows*/) override { return scratch_bytes_; }
  size_t scratch_bytes() const { return scratch_bytes_; }
  void fill(Site& site) const { fill_(site); }

 private:
  std::string description_;
  size_t scratch_bytes_;
  Fill fill_;
};

std::unique_ptr<plan::Routine> lower_nest(const kernel::LoopNest& nest);
void lower_routine(Gpu& gpu, plan::RoutineBuilder& builder);

/// Adds the node's one call. Its operands are the node's and then its results. `how` ends its description.
void add_call(plan::RoutineBuilder& builder, Routine::Fill fill, size_t scratch_bytes = 0, std::string_view how = {});
/// The most elements in any of the node's operands and results.
int64_t largest_size(const plan::RoutineBuilder& builder);

/// With a third operand, it adds that to each row.
void lower_product(plan::RoutineBuilder& builder);
void lower_convolution(Gpu& gpu, plan::RoutineBuilder& builder);
void lower_window(plan::RoutineBuilder& builder);
void lower_extreme(plan::RoutineBuilder& builder);
void lower_sort(plan::RoutineBuilder& builder);
void lower_gather(plan::RoutineBuilder& builder);
void lower_scatter(plan::RoutineBuilder& builder);
void lower_check(plan::RoutineBuilder& builder);
void lower_collective(plan::RoutineBuilder& builder);

/// Whether the library is likely to be faster than generated code.
bool suits_library(const ProductShape& shape);
bool suits_library(const ConvolutionShape& shape);

/// What a convolution node is, whichever way its kernel is stored.
ConvolutionShape convolution_shape(ir::Op op, const ir::attr::Window& window, const TensorSpec& first,
                                   const TensorSpec& second, const TensorSpec& result);

/// Adds a stable sort of each row of `values`, which leaves int32 positions at `order`. `spare` has room for as many.
void add_sort(Site& site, const Place& values, const TensorSpec& spec, Place order, Place spare);

}  // namespace cornu::cuda
