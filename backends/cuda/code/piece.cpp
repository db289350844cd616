#include <cornu/backends/cuda/code/piece.h>
#include <cornu/core/format.h>
#include <cornu/core/kernel/loop_nest.h>

#include <algorithm>
#include <numeric>

namespace cornu::cuda {
namespace {

/// Less work than this takes as long as its launch, whether or not it divides by constants.
constexpr int64_t kFewestSpecialised = 16384;

}  // namespace

Place Place::after(int64_t bytes) const {
  Place moved = *this;
  moved.address.offset += bytes;
  moved.alignment = static_cast<uint32_t>(std::gcd(int64_t{alignment}, bytes));
  return moved;
}

Place Place::part(int64_t offset, int64_t size) const {
  Place inner = after(offset);
  inner.first = inner.address.offset;
  inner.end = inner.first + size;
  inner.sliced = false;
  return inner;
}

bool Place::overlaps(const Place& other) const {
  return address.slot == other.address.slot && first < other.end && other.first < end;
}

Conflict conflict_between(const Footprint& first, const Footprint& second) {
  Conflict worst = Conflict::None;
  const auto compare = [&](const std::vector<Place>& written, const std::vector<Place>& used, bool both_write) {
    for (const Place& a : written) {
      for (const Place& b : used) {
        if (!a.overlaps(b) || (both_write && a.pieced >= 0 && a.pieced == b.pieced)) continue;
        const bool alike = a.sliced && b.sliced && a.first == b.first && a.end == b.end;
        worst = std::max(worst, alike ? Conflict::ByShares : Conflict::Whole);
      }
    }
  };
  compare(first.writes, second.writes, true);
  compare(first.writes, second.reads, false);
  compare(second.writes, first.reads, false);
  return worst;
}

void add_gate(Piece& piece, const Place& gate) {
  piece.code.insert(0, strformat("if (*(const long long*)a[{}] != 0) return;\n", piece.arguments.size()));
  piece.arguments.push_back(gate.address);
  piece.footprint.reads.push_back(gate);
}

std::string_view type_name(DType dtype) {
  switch (dtype) {
    case DType::Bool:
    case DType::UInt8: return "Byte";
    case DType::Int32: return "int";
    case DType::Int64: return "long long";
    case DType::Float32: return "float";
    case DType::Float64: return "double";
    default: return "Half";
  }
}

PieceBuilder::PieceBuilder(int64_t largest, bool specialised)
    : specialised_(specialised && largest >= kFewestSpecialised) {
  // 64-bit division is several times as slow. Half of the range is left for threads that lie past the end.
  code(strformat("using Index = {};", largest < (int64_t{1} << 30U) ? "int" : "long long"));
  code(strformat("const Index thread = (Index)first_item + (Index)block * {} + (Index)threadIdx.x;", kBlockThreads));
}

std::string PieceBuilder::argument(const Argument& value) {
  piece_.arguments.push_back(value);
  return strformat("a[{}]", piece_.arguments.size() - 1);
}

std::string PieceBuilder::number(int64_t value) {
  const bool has_room = piece_.arguments.size() + (2 * kernel::kMaxOperands) < kMostArguments;
  return "(Index)" + (specialised_ || !has_room ? std::to_string(value) : argument({.offset = value}));
}

PieceBuilder& PieceBuilder::number(std::string_view name, int64_t value) {
  return code(strformat("const Index {} = {};", name, number(value)));
}

PieceBuilder& PieceBuilder::type(std::string_view name, DType dtype) {
  return code(strformat("using {} = {};", name, type_name(dtype)));
}

// No pointer is __restrict__. That would let loads move above the barriers of a chain, and the wait of a launch.
PieceBuilder& PieceBuilder::pointer(std::string_view name, const std::string& type, const Place& place) {
  return code(strformat("{0}* const {1} = global<{0}>({2});", type, name, argument(place.address)));
}

PieceBuilder& PieceBuilder::reads(std::string_view name, std::string_view type, const Place& place) {
  piece_.footprint.reads.push_back(place);
  return pointer(name, strformat("const {}", type), place);
}

PieceBuilder& PieceBuilder::writes(std::string_view name, std::string_view type, const Place& place) {
  piece_.footprint.writes.push_back(place);
  return pointer(name, std::string(type), place);
}

PieceBuilder& PieceBuilder::code(std::string_view lines) {
  piece_.code.append(lines).push_back('\n');
  return *this;
}

PieceBuilder& PieceBuilder::for_each_of(int64_t count, int64_t shares) {
  code(strformat("if (thread >= (span != 0 ? (Index)first_item + span : {})) return;", number(count)));
  return items(count, kBlockThreads, shares);
}

PieceBuilder& PieceBuilder::items(int64_t count, int64_t each, int64_t shares) {
  piece_.items = count;
  piece_.each = each;
  piece_.shares = shares;
  return *this;
}

PieceBuilder& PieceBuilder::takes(double micros, int64_t resident) {
  piece_.micros = micros;
  piece_.resident = resident;
  return *this;
}

}  // namespace cornu::cuda
