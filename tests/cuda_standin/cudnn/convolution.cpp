#include "tests/cuda_standin/cudnn/convolution.h"

#include "tests/cuda_standin/driver/call.h"
#include "tests/cuda_standin/driver/operand.h"

#include <array>
#include <limits>
#include <numeric>

namespace cornu::standin {
namespace {

/// A place in the output, a tap of the filter and the place in the input that they meet, each as a flat index.
struct Contact {
  int64_t output;
  int64_t tap;
  int64_t input;
};

std::vector<Contact> contacts_of(const Convolution& convolution) {
  const ConvolutionOptions& options = convolution.options;
  std::vector<Contact> contacts = {{0, 0, 0}};
  for (size_t axis = 0; axis < options.padding.size(); ++axis) {
    const int64_t inputs = convolution.x.sizes[axis + 2];
    const int64_t taps = convolution.w.sizes[axis + 2];
    const int64_t outputs = convolution.y.sizes[axis + 2];
    std::vector<Contact> longer;
    for (const Contact& outer : contacts) {
      for (int64_t output = 0; output < outputs; ++output) {
        for (int64_t tap = 0; tap < taps; ++tap) {
          const int64_t reach = options.mode == CUDNN_CROSS_CORRELATION ? tap : taps - 1 - tap;
          const int64_t input =
              (output * options.strides[axis]) + (reach * options.dilations[axis]) - options.padding[axis];
          if (input < 0 || input >= inputs) continue;
          longer.push_back(
              {(outer.output * outputs) + output, (outer.tap * taps) + tap, (outer.input * inputs) + input});
        }
      }
    }
    contacts = std::move(longer);
  }
  return contacts;
}

/// With the spatial axes between `before` and `after`.
Operand tensor_operand(std::string_view name, const TensorLayout& layout, const void* data,
                       std::initializer_list<size_t> before, std::initializer_list<size_t> after) {
  Operand operand{name, address_of(data), layout.type == CUDNN_DATA_DOUBLE, {}};
  const auto add = [&](size_t axis) { operand.axes.push_back({layout.sizes[axis], layout.strides[axis]}); };
  for (const size_t axis : before) add(axis);
  for (size_t axis = 2; axis < layout.sizes.size(); ++axis) add(axis);
  for (const size_t axis : after) add(axis);
  return operand;
}

/// Adds to the direction's result, of x and y as (N, places, channels) and w as (taps, C, K).
void accumulate(const Convolution& convolution, Direction direction, std::array<std::vector<double>, 3>& values) {
  auto& [x, w, y] = values;
  const int64_t samples = convolution.x.sizes[0];
  const int64_t channels = convolution.x.sizes[1];
  const int64_t filters = convolution.w.sizes[0];
  const int64_t group_channels = convolution.w.sizes[1];
  const int64_t group_filters = filters / convolution.options.groups;
  const std::vector<Contact> contacts = contacts_of(convolution);
  for (int64_t n = 0; n < samples; ++n) {
    for (const Contact& contact : contacts) {
      double* input = &x[(n * (x.size() / samples)) + (contact.input * channels)];
      for (int64_t first = 0; first < filters; first += group_filters) {
        double* outputs = &y[(n * (y.size() / samples)) + (contact.output * filters) + first];
        for (int64_t c = 0; c < group_channels; ++c, ++input) {
          double* weights = &w[(((contact.tap * group_channels) + c) * filters) + first];
          switch (direction) {
            case Direction::Forward: add_multiple(outputs, *input, weights, group_filters); break;
            case Direction::BackwardFilter: add_multiple(weights, *input, outputs, group_filters); break;
            case Direction::BackwardData:
              *input += std::transform_reduce(weights, weights + group_filters, outputs, 0.0);
          }
        }
      }
    }
  }
}

bool all_packed_as(const Convolution& convolution, cudnnTensorFormat_t format) {
  const auto is_packed = [&](const TensorLayout& layout) {
    return layout.strides == packed_strides(layout.sizes, format);
  };
  return is_packed(convolution.x) && is_packed(convolution.w) && is_packed(convolution.y);
}

}  // namespace

std::vector<int64_t> packed_strides(const std::vector<int64_t>& sizes, cudnnTensorFormat_t format) {
  const bool channels_last = format == CUDNN_TENSOR_NHWC;
  std::vector<int64_t> strides(sizes.size());
  int64_t stride = channels_last ? sizes[1] : 1;
  for (size_t axis = sizes.size() - 1; axis >= 2; --axis) {
    strides[axis] = stride;
    stride *= sizes[axis];
  }
  strides[1] = channels_last ? 1 : stride;
  strides[0] = channels_last ? stride : stride * sizes[1];
  return strides;
}

void Convolution::check() const {
  const size_t rank = options.padding.size() + 2;
  if (rank == 2 || x.sizes.size() != rank || w.sizes.size() != rank || y.sizes.size() != rank) {
    violate(CUDNN_STATUS_BAD_PARAM, "a descriptor was never set, or the ranks disagree");
  }
  if (x.type != options.compute || w.type != options.compute || y.type != options.compute) {
    violate(CUDNN_STATUS_BAD_PARAM, "the types of x, w, y and the computation disagree");
  }
  if (!all_packed_as(*this, CUDNN_TENSOR_NHWC) && !all_packed_as(*this, CUDNN_TENSOR_NCHW)) {
    violate(CUDNN_STATUS_NOT_SUPPORTED, "x, w and y must have the packed strides of one layout, on axes of size 1 too");
  }
  if (x.sizes[1] != w.sizes[1] * options.groups || w.sizes[0] % options.groups != 0) {
    violate(CUDNN_STATUS_BAD_PARAM, "{} filters of {} channels in {} groups don't fit the {} channels of x", w.sizes[0],
            w.sizes[1], options.groups, x.sizes[1]);
  }
  std::vector<int64_t> expected = {x.sizes[0], w.sizes[0]};
  for (size_t i = 0; i < options.padding.size(); ++i) {
    const int64_t room = x.sizes[i + 2] + (2 * options.padding[i]) - ((w.sizes[i + 2] - 1) * options.dilations[i]) - 1;
    expected.push_back(room < 0 ? 0 : (room / options.strides[i]) + 1);
  }
  for (size_t axis = 0; axis < rank; ++axis) {
    if (y.sizes[axis] == expected[axis]) continue;
    violate(CUDNN_STATUS_BAD_PARAM, "axis {} of y must have size {}, got {}", axis, expected[axis], y.sizes[axis]);
  }
}

Work Convolution::work(std::string name, Direction direction, const Arguments& arguments) const {
  const std::array operands = {tensor_operand("tensor x", x, arguments.x, {0}, {1}),
                               tensor_operand("filter w", w, arguments.w, {}, {1, 0}),
                               tensor_operand("tensor y", y, arguments.y, {0}, {1})};
  const size_t output = direction == Direction::BackwardData ? 0 : direction == Direction::BackwardFilter ? 1 : 2;
  Work work{.name = std::move(name)};
  for (const Operand& operand : operands) use_operand(operand, 1, work);
  require_apart(operands[output], {&operands[(output + 1) % 3], &operands[(output + 2) % 3]});
  work.run = [*this, operands, output, direction, arguments] {
    const bool tf32 = !is_double() && options.math != CUDNN_FMA_MATH;
    std::array<std::vector<double>, 3> values;
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = i == output ? std::vector<double>(operands[i].count()) : operands[i].read(tf32);
    }
    accumulate(*this, direction, values);
    // Sums made by atomics differ in their last bits from run to run.
    const double noise = is_double() ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
    std::vector<double>& result = values[output];
    for (double& value : result)
      value *= arguments.alpha * (arguments.deterministic || random_bits() % 2 == 0 ? 1 : 1 + noise);
    if (arguments.beta != 0)
      add_multiple(result.data(), arguments.beta, operands[output].read().data(), operands[output].count());
    operands[output].write(result);
  };
  return work;
}

}  // namespace cornu::standin
