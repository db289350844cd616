#pragma once
// What a backend module implements. Users choose one through settings.h.

#include <cornu/core/device.h>
#include <cornu/core/ir/graph.h>
#include <cornu/core/program.h>

#include <memory>
#include <span>
#include <string>

namespace cornu {

/// A graph and how it meets the world. Its parameters are the inputs and then the variables. Its results are the
/// outputs and then a new value for each variable in `updated`.
struct Computation {
  ir::Graph graph;
  size_t inputs = 0;
  /// Positions among the variables.
  std::vector<size_t> updated;

  size_t variables() const { return graph.parameters().size() - inputs; }
  size_t outputs() const { return graph.results().size() - updated.size(); }
};

/// The memory of one run. Program has checked every size and row number.
struct RunArguments {
  std::span<const Tensor> inputs;
  /// Where the backend computes, and on a device the same for every run of an executable.
  std::span<const Buffer> variables;
  /// On the host, unless `leaves_outputs`.
  std::span<const Buffer> outputs;
  Batches batches = {};
  /// Whether this is one step on whole inputs, whose outputs stay where the backend computes.
  bool leaves_outputs = false;
  /// One of the device's. With it, the run may return before its steps are done.
  RunQueue* queue = nullptr;
};

/// A compiled computation. Several threads may run it at once.
class Executable {
 public:
  virtual ~Executable() = default;
  /// Runs the steps. A step that fails a check throws, and has written no variable.
  virtual void run(const RunArguments& arguments) const = 0;
  virtual ProgramStats stats() const = 0;
  virtual std::string explain() const = 0;
};

/// Runs one step into new tensors, which stay at `place`: the device of the executable's backend.
Tensors run_once(const Executable& executable, const Device* place, std::span<const Tensor> inputs,
                 std::span<const Buffer> variables, std::span<const TensorSpec> outputs);

/// A device, and the way to run graphs on it. It has no method for any one op: an eager op is a graph of one node.
class Backend {
 public:
  virtual ~Backend() = default;
  virtual std::string name() const = 0;
  /// One line on the device and the libraries in use.
  virtual std::string describe() const = 0;
  /// Where it computes; null for the host.
  virtual const Device* device() const { return nullptr; }
  /// Why jit mode can't be used, or nothing if it can.
  virtual std::string why_no_jit() const = 0;
  /// Whether its executables report to the calling thread's Recorder.
  virtual bool can_profile() const { return false; }
  /// Copies between two buffers of one size on the host. Its threads may each take the part that they compute with.
  virtual void copy_on_host(const Buffer& from, const Buffer& to) const;
  /// Whether it runs a node that has a decomposition as it is. If not, `compile` gets the decomposition.
  virtual bool claims(const ir::Graph& graph, const ir::Node& node) const = 0;
  /// Takes a graph that has been through the common passes, with no StopGradient or Tie left. In eager
  /// mode it is one op, whose like will come in many sizes.
  virtual std::unique_ptr<Executable> compile(Computation computation, Mode mode, int threads) const = 0;
};

/// The backend in use, started if need be. Backends live until the process ends.
const Backend& current_backend();
/// The same, or null if none has been needed yet.
const Backend* started_backend();
/// The named backend, started if need be. One that is unknown or can't start is an error that says why.
const Backend& find_backend(std::string_view name);
/// The names that `find_backend` knows.
std::span<const std::string_view> backend_names();

}  // namespace cornu

/// The function that the module `libcornu-NAME.so` exports. It is called once for each device, and may throw.
extern "C" __attribute__((visibility("default"))) const cornu::Backend* cornu_create_backend(int device);
/// A module for GPUs exports this too.
extern "C" __attribute__((visibility("default"))) int cornu_count_devices();
