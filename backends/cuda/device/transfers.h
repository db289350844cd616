#pragma once
// The ways from the host to a GPU. The context must be current in every call.

#include <cornu/backends/cuda/device/memory.h>

#include <array>
#include <deque>

namespace cornu::cuda {

/// A point in a stream.
class Event {
 public:
  Event() { driver().create_event(event_.place(), CU_EVENT_DISABLE_TIMING); }

  void record(CUstream stream) const { driver().record_event(event_, stream); }
  /// Makes a stream's later work wait for it.
  void precede(CUstream stream) const { driver().follow_event(stream, event_, CU_EVENT_WAIT_DEFAULT); }
  /// These two count one that was never recorded as passed.
  void wait() const { driver().wait_for_event(event_); }
  bool has_passed() const { return driver().query_event.attempt(event_) != CUDA_ERROR_NOT_READY; }

 private:
  Handle<CUevent> event_{driver().destroy_event};
};

/// Uploads single arrays in the order of the compute stream, by way of pinned memory that has two halves: one is
/// filled while the other is copied.
class Staging {
 public:
  explicit Staging(const Context& context);
  void upload(const Buffer& host, const Buffer& memory);

 private:
  CUstream stream_;
  Buffer pinned_;
  std::mutex mutex_;
  std::array<Event, 2> copied_;
  size_t half_ = 0;
  size_t used_ = 0;
};

/// Carries some steps' batches to the GPU on the upload stream, and their outputs back.
struct Parcel {
  Buffer pinned;
  /// Of the same size.
  Buffer on_device;
  Event uploaded = {};
  /// After the last step that uses it.
  Event finished = {};
};

class Parcels {
 public:
  /// Enough to spread a copy's fixed cost, and little enough that the GPU soon has work.
  static constexpr size_t kUsualBytes = size_t{4} << 20U;
  /// One is filled, one is copied and one is computed on.
  static constexpr size_t kInFlight = 3;

  Parcels(const Context& context, Memory& memory) : context_(context), memory_(memory) {}

  /// One of at least this size, which the GPU has done with.
  std::unique_ptr<Parcel> take(size_t size);
  /// It need not have finished.
  void give_back(std::unique_ptr<Parcel> parcel);

 private:
  std::unique_ptr<Parcel> take_idle(size_t size);

  const Context& context_;
  Memory& memory_;
  std::mutex mutex_;
  std::deque<std::unique_ptr<Parcel>> idle_;
};

}  // namespace cornu::cuda
