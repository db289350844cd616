#pragma once

#include <cornu/backends/cuda/header.h>

namespace cornu::cuda {

/// The memory in which one caller runs a step, with its batch and its outputs at fixed addresses.
struct Workspace {
  Buffer memory;
  Frame frame;
  /// In jit mode, once the first step has run.
  std::shared_ptr<CUgraphExec_st> graph = nullptr;
};

/// A computation compiled for a GPU. It is immutable. The context must be current in every call.
class Step {
 public:
  Step(Gpu& gpu, Computation computation, Mode mode);
  ~Step();
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;

  Mode mode() const { return mode_; }
  const Signature& signature() const { return signature_; }
  bool has_checks() const { return !checks_.empty(); }
  const ProgramStats& stats() const { return stats_; }
  const std::string& listing() const { return listing_; }

  /// Runs once on the arguments where they lie, with no workspace. It waits only if it has checks.
  void run_in_place(const RunArguments& arguments) const;

  /// Not for eager mode. A workspace that is given back is kept, unless memory runs out.
  std::shared_ptr<Workspace> take_workspace(std::span<const Buffer> variables) const;
  void give_back(std::shared_ptr<Workspace> workspace) const;
  /// Queues the steps that a header in pinned memory describes.
  void launch(Workspace& workspace, const std::byte* header, int64_t steps) const;

  /// Throws the error of the check that failed, if one did.
  void report(const Failure& failure) const;

 private:
  void write_fetching(CommandWriter& writer);
  /// Runs the steps on the bulky input where it lies, if they can. No graph can do that, so they launch in order.
  bool launch_without_copy(Frame frame, const std::byte* header, int64_t steps) const;
  Frame frame_for(std::span<const Buffer> variables) const;

  Gpu& gpu_;
  Mode mode_;
  Signature signature_;
  Slots slots_;
  size_t arena_bytes_ = 0;
  size_t signal_bytes_ = 0;
  std::vector<std::pair<size_t, Buffer>> constants_;
  /// An input that takes longer to copy than a graph saves.
  std::optional<size_t> bulky_;
  Commands bulky_fetch_;
  Commands fetch_;
  Commands compute_;
  Commands deliver_;
  std::vector<Check> checks_;
  ProgramStats stats_;
  std::string listing_;
};

/// The tensor's memory on that GPU if a GPU computed it, and else nothing.
std::optional<Buffer> memory_on(const Gpu& gpu, const Tensor& tensor);

}  // namespace cornu::cuda
