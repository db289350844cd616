#pragma once

#include <cornu/core/settings.h>
#include <cornu/core/tree.h>
#include <cornu/core/variable.h>

#include <memory>
#include <optional>
#include <span>
#include <string>

namespace cornu {

class RunQueue;

using TreeFunction = FunctionRef<TensorTree(const TensorTree&)>;

/// For Cornu's own code: which rows of a data set a run of consecutive steps takes. The batch size is the program's.
struct Batches {
  int64_t steps = 1;
  /// Where the first batch starts: in `order` if there is one, else in the data.
  int64_t first_row = 0;
  /// Row numbers, as for shuffling. If empty, rows are taken as they lie, without a copy.
  std::span<const int64_t> order = {};
  /// Whether each step's outputs follow those of the step before in their buffers. If not, they replace them.
  bool append_outputs = false;
  /// Whether later runs on the same queue are likely to take the same data, so that a GPU had best keep it.
  bool recur = false;
  /// Under a DataParallel: whether the data has only this rank's share of each batch.
  bool shares_only = false;
};

/// What the compiler made of a program. Loop bodies and branches count once.
struct ProgramStats {
  int64_t loops = 0;    ///< Fused loop nests: passes over memory.
  int64_t kernels = 0;  ///< Runs of loop nests that are dispatched as one, with no barrier or library call inside.
  int64_t library_calls = 0;  ///< Matrix products, convolutions and other routines that are not generated.
  int64_t stages = 0;         ///< Stretches between barriers.
  int64_t arena_bytes = 0;    ///< Working memory for one caller.
  bool machine_code = false;  ///< Whether the kernels were compiled, as in jit mode.
};

/// Where a program departs from the process's settings.
struct ProgramOptions {
  /// The most threads that a step uses. By default `thread_count()`.
  std::optional<int> threads = std::nullopt;
  /// Whether it runs in this process alone, and on the cpu backend if the present one computes on a GPU.
  bool on_host = false;

  bool operator==(const ProgramOptions&) const = default;
};

/// A function traced for one set of input shapes and compiled for the present backend. It is immutable, and several
/// threads may run it at once if it writes no variable. A step that fails a check throws, and writes no variable.
class Program {
 public:
  /// Traces `function` once, which changes no variable. `mode` is graph or jit.
  Program(Mode mode, const SpecTree& inputs, TreeFunction function, const ProgramOptions& options = {});
  ~Program();
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  Mode mode() const;
  const SpecTree& inputs() const;
  const SpecTree& outputs() const;
  const ProgramOptions& options() const;
  /// Each variable that it uses, with whether it writes it.
  const std::vector<std::pair<Variable, bool>>& variables() const;
  /// Whether the backend, the ranks, the thread count, the use of TF32 and each Flag that the trace read are as they
  /// were.
  bool is_current() const;

  /// Runs once, into new tensors. On a GPU it waits for them only if the program has checks.
  TensorTree operator()(const TensorTree& arguments) const;

  /// For Cornu's own code.
  /// Runs `batches.steps` steps in one native call, and allocates nothing once warm. `data` has a tensor for each
  /// input leaf, like that leaf but with any number of rows. `outputs` has a buffer for each output leaf.
  /// With a queue of the backend's device, it may return before the steps are done.
  void run(std::span<const Tensor> data, const Batches& batches, std::span<const Buffer> outputs,
           RunQueue* queue = nullptr) const;
  /// For Cornu's own code: one step of a program on the host, with other memory in place of each of `variables()`.
  /// The caller has checked all sizes.
  void run_with(std::span<const Tensor> data, std::span<const Buffer> variables, std::span<const Buffer> outputs) const;

  ProgramStats stats() const;
  /// The plan as text: stages, kernels, library calls and memory.
  std::string explain() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// For Cornu's own code: the programs of one function. It keeps the most recently used, and warns once if it keeps
/// compiling. It may be used from several threads. It does not keep the function, so its owner can move.
class ProgramCache {
 public:
  /// `name` says whose programs these are in the warning.
  explicit ProgramCache(std::string name);
  ~ProgramCache();
  ProgramCache(ProgramCache&&) noexcept;
  ProgramCache& operator=(ProgramCache&&) noexcept;

  /// The current program for this mode and these inputs; `function` is traced if there is none.
  /// Finding one allocates nothing.
  std::shared_ptr<const Program> get(Mode mode, const SpecTree& inputs, TreeFunction function,
                                     const ProgramOptions& options = {});
  void clear();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// How many programs this process has compiled. Eager ops don't count.
int64_t programs_compiled();

}  // namespace cornu
