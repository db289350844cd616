#pragma once

#include <cornu/layers/configured.h>

namespace cornu::regularizers {

using cornu::Regularizer;

struct L1Options {
  CORNU_OPTIONS((double, l1, 0.01, rules::kFinite))
};

/// `l1 * sum(abs(x))`.
class L1 : public Configured<Regularizer, L1Options> {
 public:
  explicit L1(const Options& options = {});
  explicit L1(double l1) : L1(Options{l1}) {}
  Tensor operator()(const Tensor& x) const override;
};

struct L2Options {
  CORNU_OPTIONS((double, l2, 0.01, rules::kFinite))
};

/// `l2 * sum(x * x)`.
class L2 : public Configured<Regularizer, L2Options> {
 public:
  explicit L2(const Options& options = {});
  explicit L2(double l2) : L2(Options{l2}) {}
  Tensor operator()(const Tensor& x) const override;
};

struct L1L2Options {
  CORNU_OPTIONS((double, l1, 0.0, rules::kFinite), (double, l2, 0.0, rules::kFinite))
};

/// The sum of both.
class L1L2 : public Configured<Regularizer, L1L2Options> {
 public:
  explicit L1L2(const Options& options = {});
  Tensor operator()(const Tensor& x) const override;
};

struct OrthogonalRegularizerOptions {
  CORNU_OPTIONS((double, factor, 0.01, rules::kNonNegative),
                (std::string, mode, "rows", rules::one_of(R"("rows" or "columns")")))
};

/// `factor` times the mean |cosine| between the rows of a matrix, or between its columns.
class OrthogonalRegularizer : public Configured<Regularizer, OrthogonalRegularizerOptions> {
 public:
  explicit OrthogonalRegularizer(const Options& options = {});
  Tensor operator()(const Tensor& x) const override;
};

}  // namespace cornu::regularizers
