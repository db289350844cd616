#pragma once
// A plan as a list of launches and library calls. The host takes no decision that depends on the GPU's results, so
// the list can be captured: loops are unrolled, and a branch that is not taken finds its kernels' gate closed.

#include <cornu/backends/cuda/arrange.h>
#include <cornu/backends/cuda/routines/routines.h>

namespace cornu::cuda {

/// The slots of a run's table that follow the plan's own.
struct Slots {
  size_t first_variable = 0;
  size_t first_output = 0;
  size_t arena = 0;
  /// A Failure, and then two gates for each depth of branches.
  size_t signals = 0;
  /// Where a step finds its batch, and where its outputs go.
  size_t header = 0;

  size_t count() const { return header + 1; }
};

/// A place that starts where a slot points.
Place place_in(size_t slot, size_t bytes);

using Commands = std::vector<Command>;

void run_commands(const Commands& commands, Frame& frame);

/// Collects work in order, and arranges it into launches.
class CommandWriter {
 public:
  CommandWriter(Gpu& gpu, const Slots& slots, bool specialised);

  void add(Piece piece, const std::string& description);
  void add_plan(const plan::Plan& plan);
  /// The commands since the last call. They can run once `load` has been called.
  Commands take();
  /// Compiles the kernels.
  void load();

  const std::vector<Check>& checks() const { return checks_; }
  size_t signal_bytes() const { return signal_bytes_; }
  /// These count a loop's body once.
  int64_t launches() const { return std::ssize(sources_); }
  int64_t library_calls() const { return library_calls_; }
  /// Of both kinds, with loops unrolled.
  size_t commands_run() const { return commands_run_; }
  const std::string& listing() const { return listing_; }

 private:
  /// Work that has no turn yet. A library's call has a `command`, and of a piece only the footprint.
  struct Waiting {
    Piece piece;
    Command command;
    std::string description;
  };

  Place place_of(const plan::Address& address) const;
  Place place_of(const plan::Operand& operand) const;
  void add_block(const plan::Block& block);
  void add_call(const plan::Call& call);
  void add_loop(const plan::Call& call);
  void add_branch(const plan::Call& call);
  void flush();
  void add_launch(const Turn& turn);
  void list(std::string_view label, std::string_view text);

  Gpu& gpu_;
  Slots slots_;
  bool specialised_;
  const plan::Plan* plan_ = nullptr;
  std::vector<uint32_t> alignments_;

  Commands commands_;
  std::vector<Waiting> waiting_;
  /// That of the branch being written, and how many lie around it.
  std::optional<Place> gate_;
  int64_t branch_depth_ = 0;

  std::vector<KernelSource> sources_;
  std::shared_ptr<std::vector<CUfunction>> functions_ = std::make_shared<std::vector<CUfunction>>();
  std::vector<Check> checks_;
  size_t signal_bytes_ = 0;
  int64_t library_calls_ = 0;
  size_t commands_run_ = 0;
  std::string indent_;
  std::string listing_;
};

}  // namespace cornu::cuda
