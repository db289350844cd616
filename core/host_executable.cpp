#include <cornu/core/fork.h>
#include <cornu/core/host_executable.h>

#include <cstring>

namespace cornu {
namespace {

/// A small batch is gathered before fetching ahead within it can help. So the next one is fetched during this step.
void fetch_small_batch(const std::byte* source, std::span<const int64_t> rows, size_t row_bytes) {
  constexpr size_t kCacheLine = 64;
  constexpr size_t kMostRows = 64;
  if (row_bytes > kCacheLine || rows.size() > kMostRows) return;
  for (const int64_t row : rows) __builtin_prefetch(source + (row * row_bytes));
}

}  // namespace

HostExecutable::HostExecutable(const Computation& computation, size_t arena_bytes, size_t extra_pointers)
    : arena_bytes_(arena_bytes),
      pointer_count_(computation.graph.parameters().size() + computation.outputs() + extra_pointers) {
  const ir::Graph& graph = computation.graph;
  for (size_t i = 0; i < computation.inputs; ++i) {
    const TensorSpec& spec = graph.spec(graph.parameters()[i]);
    const int64_t rows = spec.shape.rank() == 0 ? 0 : spec.shape[0];
    inputs_.push_back({rows, rows == 0 ? 0 : spec.bytes() / static_cast<size_t>(rows)});
  }
  for (size_t i = 0; i < computation.outputs(); ++i) output_bytes_.push_back(graph.spec(graph.results()[i]).bytes());
}

void HostExecutable::run(const RunArguments& arguments) const {
  const Busy busy;
  Workspace workspace;
  {
    const std::scoped_lock lock(mutex_);
    if (!idle_.empty()) {
      workspace = std::move(idle_.back());
      idle_.pop_back();
    }
  }
  if (workspace.arena.data() == nullptr) {
    workspace = {Buffer::allocate(arena_bytes_), std::vector<Buffer>(inputs_.size()),
                 std::vector<std::byte*>(pointer_count_)};
  }
  const auto put_back = [&] {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(workspace));
  };
  try {
    run_steps(arguments, workspace);
  } catch (...) {
    put_back();  // The run after a failed check need not allocate either.
    throw;
  }
  put_back();
}

void HostExecutable::run_steps(const RunArguments& arguments, Workspace& workspace) const {
  const Batches& batches = arguments.batches;
  std::byte** const variables = workspace.pointers.data() + inputs_.size();
  std::byte** const outputs = variables + arguments.variables.size();
  for (size_t i = 0; i < arguments.variables.size(); ++i) variables[i] = arguments.variables[i].data();

  for (int64_t index = 0; index < batches.steps; ++index) {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const auto [rows, row_bytes] = inputs_[i];
      const int64_t first = batches.first_row + (index * rows);
      std::byte* const data = arguments.inputs[i].buffer().data();
      if (batches.order.empty() || row_bytes == 0) {
        workspace.pointers[i] = data + (first * row_bytes);
        continue;
      }
      Buffer& batch = workspace.batches[i];
      if (batch.data() == nullptr) batch = Buffer::allocate(rows * row_bytes);
      gather_rows(data, batches.order.subspan(first, rows), row_bytes, batch.data());
      workspace.pointers[i] = batch.data();
      if (index + 1 < batches.steps) fetch_small_batch(data, batches.order.subspan(first + rows, rows), row_bytes);
    }
    for (size_t i = 0; i < output_bytes_.size(); ++i) {
      outputs[i] = arguments.outputs[i].data() + (batches.append_outputs ? index * output_bytes_[i] : 0);
    }
    step(workspace.pointers, workspace.arena.data());
  }
}

void HostExecutable::gather_rows(const std::byte* source, std::span<const int64_t> rows, size_t row_bytes,
                                 std::byte* target) const {
  constexpr size_t kAhead = 4;  // Shuffled rows miss every cache, and the hardware can't guess the next.
  const auto gather = [=](auto copy) {
    for (size_t i = 0; i < rows.size(); ++i) {
      if (i + kAhead < rows.size()) __builtin_prefetch(source + (rows[i + kAhead] * row_bytes));
      copy(target + (i * row_bytes), source + (rows[i] * row_bytes));
    }
  };
  // A short row, such as a label, is two moves that may overlap. A call would cost more.
  const auto by_ends = [=]<size_t Bytes>() {
    gather([=](std::byte* to, const std::byte* from) {
      std::memcpy(to, from, Bytes);
      std::memcpy(to + row_bytes - Bytes, from + row_bytes - Bytes, Bytes);
    });
  };
  if (row_bytes < 4 || row_bytes > 32) {
    gather([=](std::byte* to, const std::byte* from) { std::memcpy(to, from, row_bytes); });
  } else if (row_bytes >= 16) {
    by_ends.operator()<16>();
  } else {
    row_bytes >= 8 ? by_ends.operator()<8>() : by_ends.operator()<4>();
  }
}

}  // namespace cornu
