#pragma once
// Keras's initializers. One that has a seed gives the same values on every call; one without draws afresh each time.

#include <cornu/layers/configured.h>
#include <cornu/layers/numbers.h>

namespace cornu::initializers {

using cornu::Initializer;

/// All zeros.
class Zeros : public Initializer {
 protected:
  Tensor call(const Shape& shape, DType dtype) const override;
};

/// All ones.
class Ones : public Initializer {
 protected:
  Tensor call(const Shape& shape, DType dtype) const override;
};

/// A number, or an array that broadcasts to the weight's shape.
class Constant : public Initializer {
 public:
  explicit Constant(Numbers value = 0.0) : value_(std::move(value)) {}
  static Constant from_config(const Config& config);
  Config get_config() const override;

 protected:
  Tensor call(const Shape& shape, DType dtype) const override;

 private:
  Numbers value_;
};

/// The identity matrix times `gain`.
class Identity : public Initializer {
 public:
  explicit Identity(double gain = 1.0);
  static Identity from_config(const Config& config);
  Config get_config() const override;

 protected:
  Tensor call(const Shape& shape, DType dtype) const override;

 private:
  double gain_;
};

struct RandomUniformOptions {
  CORNU_OPTIONS((double, minval, -0.05, rules::kFinite), (double, maxval, 0.05, rules::kFinite),
                (std::optional<int64_t>, seed, {}))
};

/// Spread evenly over [minval, maxval).
class RandomUniform : public Configured<Initializer, RandomUniformOptions> {
 public:
  explicit RandomUniform(const Options& options = {});

 protected:
  Tensor call(const Shape& shape, DType dtype) const override;
};

struct RandomNormalOptions {
  CORNU_OPTIONS((double, mean, 0.0, rules::kFinite), (double, stddev, 0.05, rules::kNonNegative),
                (std::optional<int64_t>, seed, {}))
};

/// From a normal distribution.
class RandomNormal : public Configured<Initializer, RandomNormalOptions> {
 public:
  explicit RandomNormal(const Options& options = {});

 protected:
  Tensor call(const Shape& shape, DType dtype) const override;
};

/// From the part of a normal distribution that is within two deviations of its mean.
class TruncatedNormal : public Configured<Initializer, RandomNormalOptions> {
 public:
  explicit TruncatedNormal(const Options& options = {});

 protected:
  Tensor call(const Shape& shape, DType dtype) const override;
};

struct OrthogonalOptions {
  CORNU_OPTIONS((double, gain, 1.0, rules::kFinite), (std::optional<int64_t>, seed, {}))
};

/// A random matrix with orthonormal rows or columns, times `gain`. All axes but the last count as its rows.
class Orthogonal : public Configured<Initializer, OrthogonalOptions> {
 public:
  explicit Orthogonal(const Options& options = {});

 protected:
  Tensor call(const Shape& shape, DType dtype) const override;
};

#define CORNU_FAN_FIELDS_ \
  (std::optional<int64_t>, seed, {}), (std::optional<Ints>, input_axes, {}), (std::optional<Ints>, output_axes, {})

/// By default a weight's last axis is its output and the one before its input, and the others multiply both fans.
struct FanOptions {
  CORNU_OPTIONS(CORNU_FAN_FIELDS_)
};

struct VarianceScalingOptions {
  CORNU_OPTIONS((double, scale, 1.0, rules::kPositive),
                (std::string, mode, "fan_in", rules::one_of(R"("fan_in", "fan_out" or "fan_avg")")),
                (std::string, distribution, "truncated_normal",
                 rules::one_of(R"("uniform", "truncated_normal" (or "normal") or "untruncated_normal")")),
                CORNU_FAN_FIELDS_)
};

/// Values of mean 0 and variance `scale / fan`.
class VarianceScaling : public Configured<Initializer, VarianceScalingOptions> {
 public:
  explicit VarianceScaling(const Options& options = {});

 protected:
  Tensor call(const Shape& shape, DType dtype) const override;
};

/// Whose variance: Glorot's is 2 / (fan_in + fan_out), He's 2 / fan_in, and LeCun's 1 / fan_in.
enum class Variance : uint8_t { Glorot, He, Lecun };

/// VarianceScaling with one of those, from a uniform or a truncated normal distribution.
template <Variance kVariance, bool kUniform>
class NamedScaling : public Configured<Initializer, FanOptions> {
 public:
  explicit NamedScaling(const FanOptions& options = {});

 protected:
  Tensor call(const Shape& shape, DType dtype) const override;
};

using GlorotUniform = NamedScaling<Variance::Glorot, true>;
using GlorotNormal = NamedScaling<Variance::Glorot, false>;
using HeUniform = NamedScaling<Variance::He, true>;
using HeNormal = NamedScaling<Variance::He, false>;
using LecunUniform = NamedScaling<Variance::Lecun, true>;
using LecunNormal = NamedScaling<Variance::Lecun, false>;

}  // namespace cornu::initializers
