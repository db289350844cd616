#include <cornu/core/format.h>
#include <cornu/trainer/data/array.h>
#include <cornu/trainer/data/stored_layout.h>

#include <algorithm>

namespace cornu::data {
namespace {

/// Calls `visit` for each stretch of consecutive rows, with its place in `rows`, its first row and its length.
void for_each_run(std::span<const int64_t> rows, FunctionRef<void(size_t, size_t, size_t)> visit) {
  for (size_t at = 0, length = 0; at < rows.size(); at += length) {
    for (length = 1; at + length < rows.size() && rows[at + length] == rows[at + length - 1] + 1;) ++length;
    visit(at, static_cast<size_t>(rows[at]), length);
  }
}

}  // namespace

struct Array::Stored {
  io::InputFile data;
  StoredLayout layout;
};

Array::Array(Tensor tensor) : tensor_(std::move(tensor)) {
  if (!tensor_.defined() || !tensor_.is_concrete()) fail("a dataset needs tensors that have values");
  spec_ = tensor_.spec();
}

Array::Array(const io::InputFile& data, const StoredLayout& layout)
    : spec_(layout.spec()), stored_(std::make_shared<Stored>(Stored{data, layout})) {}

int64_t Array::rows() const {
  if (spec_.shape.rank() == 0) {
    fail("expected samples on the first axis, but {} is a lone number", stored_ ? stored_->data.name() : "a tensor");
  }
  return spec_.shape[0];
}

Tensor Array::load() const {
  if (!stored_) return tensor_;
  const auto& [data, layout] = *stored_;
  if (layout.is_native() && data.size() > 0 && data.offset() % layout.type->size == 0) {
    return Tensor::adopt(data.map(), spec_);
  }
  return read_stored(*io::open_stream(data), layout);
}

Tensor Array::gather(std::span<const int64_t> rows) const {
  const int64_t count = this->rows();
  const TensorSpec spec{spec_.shape.with(0, std::ssize(rows)), spec_.dtype};
  const auto row_elements = static_cast<size_t>(spec_.shape.with(0, 1).numel());
  const size_t row_bytes = row_elements * size_of(spec.dtype);
  for (const int64_t row : rows) {
    if (row < 0 || row >= count) fail("row {} is out of range for an array of {} rows", row, count);
  }

  Buffer values = Buffer::allocate(spec.bytes());
  if (!stored_) {
    const std::byte* from = tensor_.buffer().data();
    for_each_run(rows, [&](size_t at, size_t first, size_t length) {
      std::copy_n(from + (first * row_bytes), length * row_bytes, values.data() + (at * row_bytes));
    });
    const Tensor mask = tensor_.mask();
    const Tensor chosen = Tensor::adopt(std::move(values), spec);
    return mask.defined() ? chosen.with_mask(Array(mask).gather(rows)) : chosen;
  }

  const io::InputFile& data = stored_->data;
  const size_t stored_row_bytes = row_elements * stored_->layout.type->size;
  for_each_run(rows, [&](size_t at, size_t first, size_t length) {
    if (at > 0) data.will_read(first * stored_row_bytes, length * stored_row_bytes);
  });
  for_each_run(rows, [&](size_t at, size_t first, size_t length) {
    uint64_t position = first * stored_row_bytes;
    const auto read = [&](std::span<std::byte> into) {
      data.read_at(position, into);
      position += into.size();
    };
    stored_->layout.decode(read, values.data() + (at * row_bytes), length * row_elements, data.name());
  });
  return Tensor::adopt(std::move(values), spec);
}

}  // namespace cornu::data
