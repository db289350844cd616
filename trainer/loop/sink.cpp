#include <cornu/core/format.h>
#include <cornu/core/half.h>
#include <cornu/trainer/loop/sink.h>

#include <algorithm>
#include <cstring>

namespace cornu {

void StepLogs::expect(const SpecTree& outputs) {
  if (outputs == specs_) return;
  buffers_.clear();
  logs_ = {};
  for (size_t i = 0; i < outputs.size(); ++i) {
    const TensorSpec& spec = outputs[i].leaf();
    buffers_.push_back(Buffer::allocate(spec.bytes()));
    logs_.set(outputs.keys()[i], std::vector<double>(static_cast<size_t>(spec.shape.numel())));
  }
  specs_ = outputs;
}

const Logs& StepLogs::logs() {
  for (size_t i = 0; i < buffers_.size(); ++i) {
    const std::span<double> values = logs_.values(i);
    const DType dtype = specs_[i].leaf().dtype;
    if (is_half(dtype)) {
      for (size_t k = 0; k < values.size(); ++k) values[k] = from_half_bits(dtype, buffers_[i].as<uint16_t>()[k]);
    } else {
      with_type(dtype, [&]<class T>(T) { std::copy_n(buffers_[i].as<const T>(), values.size(), values.begin()); });
    }
  }
  return logs_;
}

void StepLogs::report(const CallbackList& callbacks, Phase phase, int64_t batch) {
  callbacks.batch_end(phase, batch, logs());
}

void Predictions::expect(const SpecTree& outputs) {
  const bool first = columns_.empty();
  const auto refuse = [&] { fail("predict can't join batches whose outputs differ: {} and {}", specs_, outputs); };
  if (!first && !outputs.same_structure(specs_)) refuse();
  size_t index = 0;
  outputs.for_each([&](const TensorSpec& spec) {
    const bool scalar = spec.shape.rank() == 0;
    const TensorSpec row{scalar ? Shape{1} : spec.shape.with(0, 1), spec.dtype};
    if (first) columns_.push_back({.row = row, .row_bytes = row.bytes()});
    Column& column = columns_[index++];
    if (column.row != row) refuse();
    column.rows_a_step = scalar ? 1 : spec.shape[0];
  });
  if (first) specs_ = outputs;
  places_.resize(columns_.size());
}

bool Predictions::has_room(int64_t steps) const {
  return std::ranges::all_of(columns_, [steps](const Column& column) {
    return static_cast<size_t>(column.rows + (steps * column.rows_a_step)) * column.row_bytes <= column.memory.size();
  });
}

std::span<const Buffer> Predictions::place(int64_t steps) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    Column& column = columns_[i];
    const size_t step_bytes = static_cast<size_t>(column.rows_a_step) * column.row_bytes;
    const size_t used = static_cast<size_t>(column.rows) * column.row_bytes;
    const size_t added = static_cast<size_t>(steps) * step_bytes;
    if (used + added > column.memory.size()) {
      const size_t wanted = used == 0 ? static_cast<size_t>(likely_steps_) * step_bytes : 2 * column.memory.size();
      const Buffer larger = Buffer::allocate(std::max(wanted, used + added));
      if (used > 0) std::memcpy(larger.data(), column.memory.data(), used);
      column.memory = larger;
    }
    places_[i] = column.memory.slice(used, added);
    column.rows += steps * column.rows_a_step;
  }
  return places_;
}

TensorTree Predictions::rows_from(bool last_report) const {
  return specs_.map([&, column = columns_.begin()](const TensorSpec&) mutable {
    const int64_t first = last_report ? column->reported_rows : 0;
    const TensorSpec spec{column->row.shape.with(0, column->rows - first), column->row.dtype};
    const Buffer memory = column->memory.slice(static_cast<size_t>(first) * column->row_bytes, spec.bytes());
    ++column;
    return Tensor::adopt(memory, spec);
  });
}

void Predictions::report(const CallbackList& callbacks, Phase /*phase*/, int64_t batch) {
  const TensorTree outputs = rows_from(true);
  for (Column& column : columns_) column.reported_rows = column.rows;
  callbacks.predict_batch_end(batch, outputs);
}

}  // namespace cornu
