#pragma once
// A captured step works on fixed addresses. So its first kernel fetches the batch to those, and its last delivers the
// outputs from them. Both follow the *header*, which the host sets once for a run of steps.

#include <cornu/backends/cuda/commands.h>

namespace cornu::cuda {

/// The start of a header. A Source for each input follows, and then a Destination for each output.
struct Header {
  /// The step that comes next, and the one under way.
  int64_t next_step = 0;
  int64_t step = 0;
  /// Writing to the host's memory is slow. So only this step delivers the outputs that replace each other, and
  /// copies its Failure to `report`.
  int64_t last_step = 0;
  CUdeviceptr report = 0;

  struct Source {
    CUdeviceptr data = 0;
    /// The row numbers of all steps; or none, and then each step's rows start `advance` after the last one's.
    CUdeviceptr order = 0;
    int64_t advance = 0;
  };
  struct Destination {
    CUdeviceptr data = 0;
    /// The bytes from one step's output to the next's.
    int64_t advance = 0;
  };
};

/// What a step takes and gives.
struct Signature {
  /// A scalar is one row that every step takes.
  struct Input {
    int64_t rows;
    size_t row_bytes;
    bool is_scalar;

    size_t bytes() const { return rows * row_bytes; }
  };

  explicit Signature(const Computation& computation);

  static size_t source_offset(size_t input) { return sizeof(Header) + (input * sizeof(Header::Source)); }
  size_t destination_offset(size_t output) const {
    return source_offset(inputs.size()) + (output * sizeof(Header::Destination));
  }
  size_t header_bytes() const { return destination_offset(output_bytes.size()); }

  std::vector<Input> inputs;
  std::vector<size_t> output_bytes;
};

void add_beginning(CommandWriter& writer, const Slots& slots);
void add_fetching(CommandWriter& writer, const Signature& signature, const Slots& slots, size_t input);
void add_delivery(CommandWriter& writer, const Signature& signature, const Slots& slots);

}  // namespace cornu::cuda
