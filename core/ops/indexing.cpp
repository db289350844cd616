#include <cornu/core/ops/indexing.h>
#include <cornu/core/ops/lowering.h>

#include <algorithm>
#include <limits>

namespace cornu {

/// A list of integers, nulls for new axes, and Keras's tagged slices and ellipsis; or one of those alone.
template <>
struct ConfigTraits<std::vector<Index>> {
  static Config write(const std::vector<Index>& key) {
    Config list = Config::list();
    for (const Index& index : key) list.push_back(write_index(index));
    return list;
  }
  static std::vector<Index> read(const Config& config) {
    if (!config.is_list()) return {read_index(config)};
    std::vector<Index> key;
    for (const Config& item : config.items()) key.push_back(read_index(item));
    return key;
  }

 private:
  static Config write_index(const Index& index) {
    if (index.kind == Index::Kind::Position) return index.position;
    if (index.kind == Index::Kind::NewAxis) return {};
    Config bounds = Config::dict();
    if (index.kind == Index::Kind::Range) {
      bounds.set("start", write_config(index.range.start));
      bounds.set("stop", write_config(index.range.stop));
      bounds.set("step", write_config(index.range.step));
    }
    const char* tag = index.kind == Index::Kind::Range ? "__slice__" : "__ellipsis__";
    return Config::dict({{"class_name", tag}, {"config", bounds}});
  }
  static Index read_index(const Config& config) {
    if (config.is_null()) return kNewAxis;
    if (!config.is_dict()) return config.as_int();
    const std::string& tag = config["class_name"].as_string();
    if (tag == "__ellipsis__") return kEllipsis;
    if (tag != "__slice__") fail("expected an integer, a slice, an ellipsis or null, got a {}", tag);
    const auto bound = [&](const char* name) { return read_config<std::optional<int64_t>>(config["config"][name]); };
    return Slice{bound("start"), bound("stop"), bound("step")};
  }
};

namespace ops {
namespace {

/// A subscript as a strided slice, a reversal and a reshape. Unknown dimensions stay unknown.
class Subscript {
 public:
  Subscript(const Shape& shape, const std::vector<Index>& key) : shape_(shape) {
    const auto count = [&](Index::Kind kind) { return std::ranges::count(key, kind, &Index::kind); };
    const int64_t used = count(Index::Kind::Position) + count(Index::Kind::Range);
    if (used > shape.rank()) fail("got {} indices for shape {}", used, shape);
    if (count(Index::Kind::Ellipsis) > 1) fail("a key can have only one ellipsis");
    for (const Index& index : key) {
      switch (index.kind) {
        case Index::Kind::Position: add_position(index.position); break;
        case Index::Kind::Range: add_range(index.range); break;
        case Index::Kind::NewAxis: result_.push_back(1); break;
        case Index::Kind::Ellipsis:
          for (int64_t i = used; i < shape.rank(); ++i) add_range({});
          break;
      }
    }
    while (axis() < shape.rank()) add_range({});
  }

  Shape result() const { return result_; }

  Tensor apply(Tensor x) const {
    if (counts_ != shape_.dims()) x = ir::apply(ir::Op::Slice, {x}, ir::attr::Strided{starts_, steps_, counts_});
    if (!reversed_.empty()) x = ir::apply(ir::Op::Reverse, {x}, ir::attr::Axes{reversed_});
    return prim::reshape(x, result_);
  }

 private:
  int64_t axis() const { return std::ssize(counts_); }

  void add(int64_t start, int64_t step, int64_t count) {
    starts_.push_back(start);
    steps_.push_back(step);
    counts_.push_back(count);
  }

  void add_position(int64_t position) {
    const int64_t length = shape_[axis()];
    if (length != kUnknown && (position < -length || position >= length)) {
      fail("index {} is out of range for axis {} of shape {}", position, axis(), shape_);
    }
    add(position < 0 && length != kUnknown ? position + length : position, 1, 1);
  }

  void add_range(const Slice& range) {
    const int64_t length = shape_[axis()];
    const int64_t step = std::max(range.step.value_or(1), -std::numeric_limits<int64_t>::max());
    if (step == 0) fail("a slice's step can't be 0");
    if (length == kUnknown) {
      add(0, 1, kUnknown);
    } else {
      // Going backwards, the bounds lie from -1 to length - 1.
      const int64_t low = step > 0 ? 0 : -1;
      const int64_t high = length + low;
      const auto bound = [&](std::optional<int64_t> given, int64_t otherwise) {
        return given ? std::clamp(*given < 0 ? *given + length : *given, low, high) : otherwise;
      };
      const int64_t start = bound(range.start, step > 0 ? low : high);
      const int64_t stop = bound(range.stop, step > 0 ? high : low);
      const int64_t distance = step > 0 ? stop - start : start - stop;
      const int64_t count = distance > 0 ? ((distance - 1) / std::abs(step)) + 1 : 0;
      if (step < 0 && count > 1) reversed_.push_back(axis());
      add(count == 0 ? 0 : std::min(start, start + ((count - 1) * step)), count > 1 ? std::abs(step) : 1, count);
    }
    result_.push_back(counts_.back());
  }

  Shape shape_;
  Ints starts_;
  Ints steps_;
  Ints counts_;
  Ints reversed_;
  Ints result_;
};

Tensor lower_get_item(const Tensor& x, const std::vector<Index>& key) { return Subscript(x.shape(), key).apply(x); }

std::vector<TensorSpec> infer_get_item(const TensorSpec& x, const Config& values) {
  return {{Subscript(x.shape, read_config<std::vector<Index>>(values["key"])).result(), x.dtype}};
}

Tensor lower_take(const Tensor& tensor, const Tensor& indices, std::optional<int64_t> given) {
  const auto [x, axis] = AlongAxis(tensor, given);
  return gather_axis(x, checked_indices("take", indices, x.dim(axis)), axis);
}

Tensor lower_take_along_axis(const Tensor& tensor, const Tensor& indices, std::optional<int64_t> given) {
  const auto [x, axis] = AlongAxis(tensor, given);
  if (indices.rank() != x.rank()) fail("expected indices of rank {}, got shape {}", x.rank(), indices.shape());
  const Shape rows = broadcast_shapes(x.shape().with(axis, 1), indices.shape().with(axis, 1));
  const auto as_rows = [&, at = axis](const Tensor& operand) {
    return move_axis(prim::broadcast(operand, rows.with(at, operand.dim(at))), at, rows.rank() - 1);
  };
  const Tensor index = checked_indices("take_along_axis", indices, x.dim(axis));
  return move_axis(gather_rows(as_rows(x), as_rows(index)), x.rank() - 1, axis);
}

void fill_take_along_axis(std::span<Shape> operands, const Config& values) {
  if (!values["axis"].is_null()) fill_other_axes(operands, values, fill_broadcast);
}

template <bool kLower>
Tensor lower_triangle(const Tensor& x, int64_t k) {
  if (x.rank() < 2) fail("expected a rank of at least 2, got shape {}", x.shape());
  const Tensor offset = diagonal_offsets(x.dim(-2), x.dim(-1));
  const Tensor edge = whole(std::clamp(k, -x.dim(-2), x.dim(-1)), offset);
  const Tensor kept = ir::apply(ir::Op::LessEqual, {kLower ? offset : edge, kLower ? edge : offset});
  return prim::select(kept, x, prim::scalar(0, x));
}

const Op kGetItem{
    {"numpy", "GetItem", "get_item"}, {"x", positional("key")}, lower_get_item, {.infer = infer_get_item}};
const Op kTake{{"numpy", "Take", "take"}, {"x", "indices", "axis"}, lower_take};
const Op kTakeAlongAxis{{"numpy", "TakeAlongAxis", "take_along_axis"},
                        {"x", "indices", "axis"},
                        lower_take_along_axis,
                        {.fill = fill_take_along_axis}};
const Op kTril{{"numpy", "Tril", "tril"}, {"x", "k"}, lower_triangle<true>};
const Op kTriu{{"numpy", "Triu", "triu"}, {"x", "k"}, lower_triangle<false>};

}  // namespace

Tensor get_item(const Tensor& x, const std::vector<Index>& key) { return kGetItem(x, key); }
Tensor take(const Tensor& x, const Tensor& indices, std::optional<int64_t> axis) { return kTake(x, indices, axis); }
Tensor take_along_axis(const Tensor& x, const Tensor& indices, std::optional<int64_t> axis) {
  return kTakeAlongAxis(x, indices, axis);
}
Tensor tril(const Tensor& x, int64_t k) { return kTril(x, k); }
Tensor triu(const Tensor& x, int64_t k) { return kTriu(x, k); }

}  // namespace ops

Tensor Tensor::operator[](std::initializer_list<Index> key) const { return ops::get_item(*this, key); }

}  // namespace cornu
