#include <cornu/backends/cuda/rewrite.h>
#include <cornu/backends/cuda/step.h>
#include <cornu/core/format.h>
#include <cornu/core/ir/check_message.h>
#include <cornu/core/storage.h>
#include <cornu/core/tensor_impl.h>

#include <algorithm>
#include <cstring>

namespace cornu::cuda {
namespace {

/// Copying this much takes the GPU about as long as a launch takes the host.
constexpr size_t kBytesPerLaunch = size_t{4} << 20U;
constexpr size_t kBulkyBytes = 4 * kBytesPerLaunch;
/// Small arrays wait long before their memory is reused, so that their calls can share launches.
constexpr size_t kFallowBytes = size_t{32} << 20U;

/// The tensor on the GPU, by way of an upload if need be.
Buffer brought_to(Gpu& gpu, const Tensor& tensor) {
  if (std::optional<Buffer> memory = memory_on(gpu, tensor)) return *memory;
  Buffer memory = gpu.memory.allocate(tensor.buffer().size());
  gpu.staging.upload(tensor.buffer(), memory);
  return memory;
}

}  // namespace

std::optional<Buffer> memory_on(const Gpu& gpu, const Tensor& tensor) {
  const std::shared_ptr<Storage>& storage = tensor.impl().storage;
  return storage ? std::optional(storage->read(&gpu.device)) : std::nullopt;
}

Step::Step(Gpu& gpu, Computation computation, Mode mode) : gpu_(gpu), mode_(mode), signature_(computation) {
  computation.graph = rewrite_for_libraries(gpu, computation);
  // To the planner a GPU is one thread with a cache that holds everything, so no call is cut into tiles.
  const auto lower_on_gpu = [&](plan::RoutineBuilder& builder) { lower_routine(gpu, builder); };
  const plan::Plan plan = plan::make_plan(
      computation, {1, std::numeric_limits<size_t>::max(), lower_on_gpu, &lower_nest, kAlignment, kFallowBytes});
  slots_ = {computation.inputs, computation.inputs + computation.variables(), plan.arena_slot, plan.slots,
            plan.slots + 1};
  arena_bytes_ = plan.arena_bytes;
  for (const auto& [slot, constant] : plan.constants) constants_.emplace_back(slot, brought_to(gpu, constant));

  CommandWriter writer(gpu, slots_, mode != Mode::Eager);
  if (mode != Mode::Eager) write_fetching(writer);
  // Outside jit mode, the computation may also run alone.
  if (mode != Mode::Jit) fetch_ = writer.take();
  writer.add_plan(plan);
  if (mode == Mode::Jit) add_delivery(writer, signature_, slots_);
  compute_ = writer.take();
  const int64_t launches = writer.launches() - std::ssize(fetch_) - std::ssize(bulky_fetch_);
  if (mode == Mode::Graph) add_delivery(writer, signature_, slots_);
  deliver_ = writer.take();
  writer.load();
  if (bulky_ && mode == Mode::Jit && signature_.inputs[*bulky_].bytes() / kBytesPerLaunch < writer.commands_run()) {
    bulky_.reset();
  }

  checks_ = writer.checks();
  signal_bytes_ = writer.signal_bytes();
  stats_ = plan::stats_of(plan);
  stats_.kernels = launches;
  stats_.library_calls = writer.library_calls();
  stats_.machine_code = true;
  listing_ = writer.listing() + strformat("kernels: {}, loops: {}, library calls: {}, arena: {} bytes{}\n",
                                          writer.launches(), stats_.loops, stats_.library_calls, arena_bytes_,
                                          mode == Mode::Jit ? "; one CUDA graph" : "");
}

void Step::write_fetching(CommandWriter& writer) {
  const std::vector<Signature::Input>& inputs = signature_.inputs;
  const auto largest = std::ranges::max_element(inputs, {}, &Signature::Input::bytes);
  if (largest != inputs.end() && largest->bytes() >= kBulkyBytes && largest->bytes() % kAlignment == 0) {
    bulky_ = largest - inputs.begin();
    add_fetching(writer, signature_, slots_, *bulky_);
    bulky_fetch_ = writer.take();
  }
  add_beginning(writer, slots_);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (i != bulky_) add_fetching(writer, signature_, slots_, i);
  }
}

Step::~Step() {
  while (gpu_.memory.unshelve(this)) {
  }
}

Frame Step::frame_for(std::span<const Buffer> variables) const {
  Frame frame{std::vector<CUdeviceptr>(slots_.count()), gpu_.context.compute_stream()};
  for (size_t i = 0; i < variables.size(); ++i)
    frame.table[slots_.first_variable + i] = address_of(variables[i].data());
  for (const auto& [slot, constant] : constants_) frame.table[slot] = address_of(constant.data());
  return frame;
}

void Step::run_in_place(const RunArguments& arguments) const {
  Frame frame = frame_for(arguments.variables);
  std::vector<Buffer> held;
  const auto bind = [&](size_t slot, Buffer memory) {
    frame.table[slot] = address_of(held.emplace_back(std::move(memory)).data());
  };
  for (size_t i = 0; i < arguments.inputs.size(); ++i) bind(i, brought_to(gpu_, arguments.inputs[i]));
  for (size_t i = 0; i < arguments.outputs.size(); ++i) bind(slots_.first_output + i, arguments.outputs[i]);
  bind(slots_.arena, gpu_.memory.allocate(arena_bytes_));
  bind(slots_.signals, gpu_.memory.allocate(signal_bytes_));
  if (has_checks()) driver().fill(frame.table[slots_.signals], 0, sizeof(Failure), frame.stream);
  run_commands(compute_, frame);
  if (!has_checks()) return;
  Failure failure{};
  gpu_.device.download(held.back().slice(0, sizeof(failure)), {&failure, sizeof(failure)});
  report(failure);
}

std::shared_ptr<Workspace> Step::take_workspace(std::span<const Buffer> variables) const {
  if (std::shared_ptr<void> idle = gpu_.memory.unshelve(this)) return std::static_pointer_cast<Workspace>(idle);
  std::vector<std::pair<size_t, size_t>> parts{{slots_.signals, std::max(signal_bytes_, sizeof(Failure))},
                                               {slots_.header, signature_.header_bytes()},
                                               {slots_.arena, arena_bytes_}};
  for (size_t i = 0; i < signature_.inputs.size(); ++i) parts.emplace_back(i, signature_.inputs[i].bytes());
  for (size_t i = 0; i < signature_.output_bytes.size(); ++i) {
    parts.emplace_back(slots_.first_output + i, signature_.output_bytes[i]);
  }
  size_t total = 0;
  for (const auto& [slot, bytes] : parts) total += aligned(bytes);
  auto workspace = std::make_shared<Workspace>(Workspace{gpu_.memory.allocate(total), frame_for(variables)});
  Frame& frame = workspace->frame;
  CUdeviceptr next = address_of(workspace->memory.data());
  for (const auto& [slot, bytes] : parts) frame.table[slot] = std::exchange(next, next + aligned(bytes));
  driver().fill(frame.table[slots_.signals], 0, sizeof(Failure), frame.stream);
  return workspace;
}

void Step::give_back(std::shared_ptr<Workspace> workspace) const { gpu_.memory.shelve(this, std::move(workspace)); }

bool Step::launch_without_copy(Frame frame, const std::byte* header, int64_t steps) const {
  if (!bulky_) return false;
  Header::Source source;
  std::memcpy(&source, header + Signature::source_offset(*bulky_), sizeof(source));
  if (source.order != 0 || source.data % kAlignment != 0) return false;
  for (int64_t step = 0; step < steps; ++step) {
    frame.table[*bulky_] = source.data + (step * source.advance * signature_.inputs[*bulky_].row_bytes);
    for (const Commands* commands : {&fetch_, &compute_, &deliver_}) run_commands(*commands, frame);
  }
  return true;
}

void Step::launch(Workspace& workspace, const std::byte* header, int64_t steps) const {
  const auto run_step = [this](Frame& frame) {
    for (const Commands* commands : {&bulky_fetch_, &fetch_, &compute_, &deliver_}) run_commands(*commands, frame);
  };
  Frame& frame = workspace.frame;
  driver().upload(frame.table[slots_.header], header, signature_.header_bytes(), frame.stream);
  if (launch_without_copy(frame, header, steps)) return;
  for (int64_t step = 0; step < steps; ++step) {
    if (workspace.graph) {
      driver().launch_graph(workspace.graph.get(), frame.stream);
      continue;
    }
    // The libraries load code and allocate when they first run, which they may not do in a capture.
    run_step(frame);
    if (mode_ != Mode::Jit) continue;
    workspace.graph = gpu_.context.capture([&](CUstream stream) {
      Frame captured{frame.table, stream};
      run_step(captured);
    });
  }
}

void Step::report(const Failure& failure) const {
  if (failure.check == 0) return;
  const Check& check = checks_.at(failure.check - 1);
  throw ArgumentError(ir::check_message(check.message, check.dtype, &failure.value));
}

}  // namespace cornu::cuda
