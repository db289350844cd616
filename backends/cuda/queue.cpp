#include <cornu/backends/cuda/device/packers.h>
#include <cornu/backends/cuda/queue.h>

#include <algorithm>
#include <cstring>

namespace cornu::cuda {
namespace {

/// A data set stays on the GPU if it takes at most this part of the free memory.
constexpr size_t kResidentShare = 4;

}  // namespace

/// Lays a run's legs out in their parcels: the header, what is uploaded, and what comes back.
class Queue::Packing {
 public:
  Packing(Gpu& gpu, const Signature& signature, const RunArguments& arguments,
          std::vector<std::optional<Buffer>> residents)
      : gpu_(gpu),
        signature_(signature),
        arguments_(arguments),
        batches_(arguments.batches),
        residents_(std::move(residents)) {}

  /// The size of a parcel for so many steps.
  size_t bytes_for(int64_t steps) const {
    size_t bytes = aligned(signature_.header_bytes()) + aligned(sizeof(Failure));
    for (size_t i = 0; i < signature_.inputs.size(); ++i) bytes += aligned(upload_bytes(i, steps));
    for (size_t i = 0; i < signature_.output_bytes.size(); ++i) bytes += aligned(download_bytes(i, steps));
    return bytes;
  }

  int64_t steps_in_leg() const {
    int64_t steps = batches_.steps;
    while (steps > 1 && bytes_for(steps) > Parcels::kUsualBytes) steps = (steps + 1) / 2;
    return steps;
  }

  /// Fills the parcel and starts its upload.
  void pack(Leg& leg, int64_t first_step, int64_t steps) {
    Parcel& parcel = *leg.parcel;
    used_ = 0;
    std::byte* header = take(parcel, signature_.header_bytes()).data();
    const size_t uploads = used_;
    for (size_t i = 0; i < signature_.inputs.size(); ++i) {
      new (header + Signature::source_offset(i)) Header::Source(pack_input(parcel, i, first_step, steps));
    }
    if (used_ > uploads) {
      CUstream stream = gpu_.context.upload_stream();
      driver().upload(address_of(parcel.on_device.data() + uploads), parcel.pinned.data() + uploads, used_ - uploads,
                      stream);
      parcel.uploaded.record(stream);
      parcel.uploaded.precede(gpu_.context.compute_stream());
    }
    leg.failure = new (take(parcel, sizeof(Failure)).data()) Failure{};
    new (header) Header{.last_step = steps - 1, .report = address_of(leg.failure)};
    for (size_t i = 0; i < signature_.output_bytes.size(); ++i) {
      const size_t advance = batches_.append_outputs ? signature_.output_bytes[i] : 0;
      Buffer place = arguments_.outputs[i];
      if (const size_t bytes = download_bytes(i, steps); bytes != 0) {
        place = take(parcel, bytes);
        leg.deliveries.emplace_back(place, arguments_.outputs[i].slice(first_step * advance, bytes));
      }
      new (header + signature_.destination_offset(i))
          Header::Destination{address_of(place.data()), static_cast<int64_t>(advance)};
    }
  }

 private:
  bool is_shuffled(size_t i) const { return !batches_.order.empty() && !signature_.inputs[i].is_scalar; }

  /// The rows themselves; or their numbers, if the data is on the GPU.
  size_t upload_bytes(size_t i, int64_t steps) const {
    const Signature::Input& input = signature_.inputs[i];
    if (input.bytes() == 0) return 0;
    if (residents_[i]) return is_shuffled(i) ? steps * input.rows * sizeof(int64_t) : 0;
    return (input.is_scalar ? 1 : steps) * input.bytes();
  }

  size_t download_bytes(size_t i, int64_t steps) const {
    return arguments_.leaves_outputs ? 0 : (batches_.append_outputs ? steps : 1) * signature_.output_bytes[i];
  }

  /// The next part of the pinned memory. It does not keep that alive.
  Buffer take(const Parcel& parcel, size_t bytes) {
    return {parcel.pinned.data() + std::exchange(used_, used_ + aligned(bytes)), bytes};
  }

  Header::Source pack_input(const Parcel& parcel, size_t i, int64_t first_step, int64_t steps) {
    const Signature::Input& input = signature_.inputs[i];
    if (input.bytes() == 0) return {};
    const size_t row_bytes = input.row_bytes;
    const int64_t advance = input.is_scalar ? 0 : input.rows;
    const int64_t first_row = input.is_scalar ? 0 : batches_.first_row + (first_step * input.rows);
    const int64_t* order = is_shuffled(i) ? &batches_.order[first_row] : nullptr;
    const CUdeviceptr uploaded = address_of(parcel.on_device.data() + used_);
    const Buffer packed = take(parcel, upload_bytes(i, steps));
    if (residents_[i]) {
      const CUdeviceptr data = address_of(residents_[i]->data());
      if (order == nullptr) return {data + (first_row * row_bytes), 0, advance};
      std::memcpy(packed.data(), order, packed.size());
      return {data, uploaded, 0};
    }
    const std::byte* data = arguments_.inputs[i].buffer().data();
    const auto copy_rows = [&](int64_t first, int64_t end) {
      const int64_t together = order == nullptr ? end - first : 1;
      for (int64_t row = first; row < end; row += together) {
        const int64_t from = order == nullptr ? first_row + row : order[row];
        std::memcpy(packed.data() + (row * row_bytes), data + (from * row_bytes), together * row_bytes);
      }
    };
    pack_rows(gpu_.context.ordinal(), static_cast<int64_t>(packed.size() / row_bytes), row_bytes, copy_rows);
    return {uploaded, 0, advance};
  }

  Gpu& gpu_;
  const Signature& signature_;
  const RunArguments& arguments_;
  const Batches& batches_;
  std::vector<std::optional<Buffer>> residents_;
  size_t used_ = 0;
};

Queue::~Queue() {
  if (!legs_.empty()) gpu_.context.clean_up([this] { legs_.clear(); });
}

std::optional<Buffer> Queue::resident(const Tensor& data, const RunArguments& arguments) {
  if (std::optional<Buffer> memory = memory_on(gpu_, data)) return memory;
  // Borrowed memory may change between epochs.
  const Buffer& host = data.buffer();
  if (arguments.queue == nullptr || !arguments.batches.recur || !host.is_owned()) return std::nullopt;
  for (const auto& [known, copy] : data_sets_) {
    if (known.data() == host.data() && known.size() == host.size()) return copy;
  }
  std::optional<Buffer> copy;
  if (host.size() <= gpu_.memory.free_bytes() / kResidentShare) {
    copy = gpu_.memory.allocate(host.size());
    gpu_.staging.upload(host, *copy);
  }
  return data_sets_.emplace_back(host, copy).second;
}

void Queue::add(const std::shared_ptr<const Step>& step, const RunArguments& arguments) {
  const Context::Scope scope(gpu_.context);
  if (step != step_) {
    wait();  // A failure must hold the other program back too.
    workspace_ = step->take_workspace(arguments.variables);
    step_ = step;
  }
  std::vector<std::optional<Buffer>> residents;
  for (const Tensor& data : arguments.inputs) residents.push_back(resident(data, arguments));
  Packing packing(gpu_, step->signature(), arguments, std::move(residents));
  const int64_t most = packing.steps_in_leg();
  for (int64_t done = 0; done < arguments.batches.steps; done += most) {
    if (legs_.size() == Parcels::kInFlight) retire();
    const int64_t steps = std::min(most, arguments.batches.steps - done);
    Leg leg{gpu_.parcels.take(packing.bytes_for(steps))};
    packing.pack(leg, done, steps);
    step->launch(*workspace_, leg.parcel->pinned.data(), steps);
    leg.parcel->finished.record(gpu_.context.compute_stream());
    legs_.push_back(std::move(leg));
  }
}

void Queue::retire() {
  Leg leg = std::move(legs_.front());
  legs_.pop_front();
  leg.parcel->finished.wait();
  const Failure failure = *leg.failure;
  for (const auto& [from, to] : leg.deliveries) std::memcpy(to.data(), from.data(), from.size());
  gpu_.parcels.give_back(std::move(leg.parcel));
  if (failure.check == 0) return;
  const std::shared_ptr<const Step> failed = step_;
  workspace_.reset();  // Its gate is closed for good.
  abandon();
  failed->report(failure);
}

void Queue::wait() {
  const Context::Scope scope(gpu_.context);
  while (!legs_.empty()) retire();
  abandon();
}

void Queue::abandon() {
  for (; !legs_.empty(); legs_.pop_front()) gpu_.parcels.give_back(std::move(legs_.front().parcel));
  if (workspace_) step_->give_back(std::move(workspace_));
  step_.reset();
}

}  // namespace cornu::cuda
