#include <cornu/backends/cuda/device/transfers.h>

#include <algorithm>
#include <cstring>

namespace cornu::cuda {
namespace {

constexpr size_t kStagingHalf = size_t{2} << 20U;

}  // namespace

Staging::Staging(const Context& context)
    : stream_(context.compute_stream()), pinned_(allocate_pinned(context, 2 * kStagingHalf)) {}

void Staging::upload(const Buffer& host, const Buffer& memory) {
  const std::scoped_lock lock(mutex_);
  for (size_t done = 0; done < host.size();) {
    if (used_ == kStagingHalf) {
      copied_[half_].record(stream_);
      copied_[1 - half_].wait();
      half_ = 1 - half_;
      used_ = 0;
    }
    const size_t size = std::min(host.size() - done, kStagingHalf - used_);
    std::byte* place = pinned_.data() + (half_ * kStagingHalf) + used_;
    std::memcpy(place, host.data() + done, size);
    driver().upload(address_of(memory.data()) + done, place, size, stream_);
    used_ += aligned(size);
    done += size;
  }
}

std::unique_ptr<Parcel> Parcels::take(size_t size) {
  if (std::unique_ptr<Parcel> parcel = take_idle(size)) {
    parcel->finished.wait();
    return parcel;
  }
  size = std::max(size, kUsualBytes);
  auto parcel = std::make_unique<Parcel>();
  parcel->on_device = memory_.allocate(size);
  parcel->pinned = allocate_pinned(context_, size);
  // The block's last user may still be running, and the upload stream knows nothing of that.
  parcel->finished.record(context_.compute_stream());
  parcel->finished.precede(context_.upload_stream());
  return parcel;
}

std::unique_ptr<Parcel> Parcels::take_idle(size_t size) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(idle_, [size](const std::unique_ptr<Parcel>& parcel) { return parcel->pinned.size() < size; });
  if (idle_.empty() || (idle_.size() < kInFlight && !idle_.front()->finished.has_passed())) return nullptr;
  std::unique_ptr<Parcel> oldest = std::move(idle_.front());
  idle_.pop_front();
  return oldest;
}

void Parcels::give_back(std::unique_ptr<Parcel> parcel) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(parcel));
}

}  // namespace cornu::cuda
