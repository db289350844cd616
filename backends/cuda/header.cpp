#include <cornu/backends/cuda/header.h>
#include <cornu/core/format.h>

namespace cornu::cuda {
namespace {

Place header_part(const Slots& slots, size_t offset, size_t bytes = sizeof(int64_t)) {
  return place_in(slots.header, 0).part(static_cast<int64_t>(offset), static_cast<int64_t>(bytes));
}

/// A piece that copies `bytes` in the widest `Unit` that divides `grain`, of which it declares the `units`.
PieceBuilder copying_piece(size_t bytes, size_t grain) {
  const size_t unit = grain % 16 == 0 ? 16 : grain % 4 == 0 ? 4 : 1;
  PieceBuilder piece(static_cast<int64_t>(bytes), false);
  piece.code(strformat("using Unit = {};", unit == 16 ? "Pack<int, 4>" : unit == 4 ? "int" : "Byte"));
  piece.number("units", static_cast<int64_t>(grain / unit)).for_each_of(static_cast<int64_t>(bytes / unit));
  return piece;
}

}  // namespace

Signature::Signature(const Computation& computation) {
  const ir::Graph& graph = computation.graph;
  for (size_t i = 0; i < computation.inputs; ++i) {
    const TensorSpec& spec = graph.spec(graph.parameters()[i]);
    const int64_t rows = spec.shape.rank() == 0 ? 1 : spec.shape[0];
    inputs.push_back({rows, rows == 0 ? 0 : spec.bytes() / rows, spec.shape.rank() == 0});
  }
  for (size_t i = 0; i < computation.outputs(); ++i) output_bytes.push_back(graph.spec(graph.results()[i]).bytes());
}

void add_beginning(CommandWriter& writer, const Slots& slots) {
  PieceBuilder begin(0, false);
  begin.reads("next_step", "long long", header_part(slots, offsetof(Header, next_step)));
  begin.writes("step", "long long", header_part(slots, offsetof(Header, step)));
  writer.add(begin.code("if (thread == 0) *step = *next_step;").finish(), "begin the step");
}

void add_fetching(CommandWriter& writer, const Signature& signature, const Slots& slots, size_t input) {
  const Signature::Input& batch = signature.inputs[input];
  if (batch.bytes() == 0) return;
  PieceBuilder piece = copying_piece(batch.bytes(), batch.row_bytes);
  piece.number("rows", batch.rows).reads("step", "long long", header_part(slots, offsetof(Header, next_step)));
  piece.reads("source", "long long", header_part(slots, Signature::source_offset(input), sizeof(Header::Source)));
  piece.writes("batch", "Unit", place_in(input, batch.bytes())).code(R"(const Index row = thread / units;
const long long* order = (const long long*)source[1];
const long long from = order ? order[*step * rows + row] : *step * source[2] + row;
batch[thread] = ((const Unit*)source[0])[from * units + thread % units];)");
  writer.add(piece.finish(), strformat("fetch input {}", input));
}

void add_delivery(CommandWriter& writer, const Signature& signature, const Slots& slots) {
  const Place step = header_part(slots, offsetof(Header, step));
  const Place last_step = header_part(slots, offsetof(Header, last_step));
  for (size_t i = 0; i < signature.output_bytes.size(); ++i) {
    const size_t bytes = signature.output_bytes[i];
    if (bytes == 0) continue;
    PieceBuilder piece = copying_piece(bytes, bytes);
    piece.reads("step", "long long", step).reads("output", "Unit", place_in(slots.first_output + i, bytes));
    piece.reads("to", "long long", header_part(slots, signature.destination_offset(i), sizeof(Header::Destination)));
    piece.reads("last", "long long", last_step);
    piece.code("if (to[1] != 0 || *step == *last) ((Unit*)(to[0] + *step * to[1]))[thread] = output[thread];");
    writer.add(piece.finish(), strformat("deliver output {}", i));
  }
  PieceBuilder end(0, false);
  end.reads("step", "long long", step)
      .writes("next_step", "long long", header_part(slots, offsetof(Header, next_step)));
  end.reads("report", "long long", header_part(slots, offsetof(Header, report)));
  end.reads("failure", "long long", place_in(slots.signals, sizeof(Failure)));
  end.reads("last", "long long", last_step).code(R"(if (thread == 0) *next_step = *step + 1;
if (thread < 2 && *step == *last) ((long long*)*report)[thread] = failure[thread];)");
  writer.add(end.finish(), "end the step");
}

}  // namespace cornu::cuda
