#pragma once
// Cornu's own ways to compute a float32 convolution, or one of its gradients.

#include <cornu/backends/cpu/machine.h>
#include <cornu/core/plan/target.h>

namespace cornu::cpu {

/// Nothing in it is empty. Channels and filters are those of the forward pass.
struct ConvolutionSpec {
  ir::Op op;
  ir::attr::Window window;
  int64_t images;
  int64_t channels;
  int64_t filters;

  /// Of the direct sum, in cycles.
  double cost() const;
  /// The size of an axis that both operands have and the result lacks.
  int64_t& summed_axis() { return op == ir::Op::Conv ? channels : op == ir::Op::ConvInputGrad ? filters : images; }
};

/// With fewer channels than this, vectors of them are mostly empty, and a product over patches is faster.
inline constexpr int64_t kFewestChannels = 8;

inline bool fills_vectors(int64_t floats) { return floats * 4 % machine().vector_bytes == 0; }

bool suits_winograd(const ConvolutionSpec& spec);
void lower_winograd(plan::RoutineBuilder& builder, const ConvolutionSpec& spec);

bool suits_direct_sum(const ConvolutionSpec& spec);
void lower_direct_sum(plan::RoutineBuilder& builder, const ConvolutionSpec& spec);

}  // namespace cornu::cpu
