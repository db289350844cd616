#pragma once

#include <cornu/backends/cuda/step.h>

namespace cornu::cuda {

/// Feeds steps to a GPU. A run is cut into *legs* of as many steps as one parcel carries. While the GPU computes one
/// leg, the next is copied up on the other stream and the one after that is packed.
class Queue final : public RunQueue {
 public:
  explicit Queue(Gpu& gpu) : gpu_(gpu) {}
  ~Queue() override;
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  void add(const std::shared_ptr<const Step>& step, const RunArguments& arguments);
  void wait() override;
  /// Lets the steps go on unwatched. They must have no checks, and leave their outputs on the GPU.
  void abandon();

 private:
  struct Leg {
    std::unique_ptr<Parcel> parcel;
    const Failure* failure = nullptr;
    /// From the parcel to the caller's memory.
    std::vector<std::pair<Buffer, Buffer>> deliveries = {};
  };
  class Packing;

  std::optional<Buffer> resident(const Tensor& data, const RunArguments& arguments);
  /// Waits for the oldest leg and hands its outputs over. If it failed a check, ends all and throws.
  void retire();

  Gpu& gpu_;
  std::shared_ptr<const Step> step_;
  std::shared_ptr<Workspace> workspace_;
  std::deque<Leg> legs_;
  /// Data sets whose batches recur, each with its copy on the GPU if it fits.
  std::vector<std::pair<Buffer, std::optional<Buffer>>> data_sets_;
};

}  // namespace cornu::cuda
