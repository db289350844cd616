#pragma once
// A piece is generated CUDA C++ for some blocks of threads. A kernel is one piece, or several that are independent.

#include <cornu/core/dtype.h>

#include <limits>
#include <string>
#include <vector>

namespace cornu::cuda {

inline constexpr int64_t kBlockThreads = 256;
/// A kernel's arguments are 64-bit words, and every driver takes this many.
inline constexpr size_t kMostArguments = 512;

constexpr int64_t divide_up(int64_t count, int64_t by) { return (count + by - 1) / by; }

/// `offset` past an entry in a run's table of addresses; or with no slot, just that number.
struct Argument {
  static constexpr size_t kNoSlot = std::numeric_limits<size_t>::max();
  size_t slot = kNoSlot;
  int64_t offset = 0;

  bool operator==(const Argument&) const = default;
};

/// An operand's address, and what is known of it.
struct Place {
  Argument address;
  /// The bytes of the slot that may be touched through it.
  int64_t first = 0;
  int64_t end = 0;
  uint32_t alignment = 1;
  /// Names an array whose writers fill separate parts, or is -1.
  int32_t pieced = -1;
  /// Whether each share of a piece's items touches only the same share of the array.
  bool sliced = false;

  /// The address so many bytes on.
  Place after(int64_t bytes) const;
  /// Just these bytes, counted from the address.
  Place part(int64_t offset, int64_t size) const;
  bool overlaps(const Place& other) const;
};

/// The memory that some work touches.
struct Footprint {
  std::vector<Place> reads;
  std::vector<Place> writes;
};

/// How two pieces of work must be ordered.
enum class Conflict : uint8_t {
  None,
  ByShares,  ///< Each share of the one only with the same share of the other.
  Whole,
};

Conflict conflict_between(const Footprint& first, const Footprint& second);

/// Roughly, the blocks of simple code that a large card runs at once, and the microseconds that one takes.
inline constexpr int64_t kResidentBlocks = 1024;
inline constexpr double kBlockMicros = 0.6;

struct Piece {
  /// The body of a function with the parameters kPieceParameters.
  std::string code;
  std::vector<Argument> arguments;
  Footprint footprint;
  /// Its work is so many items, of which a block takes `each`.
  int64_t items = 1;
  int64_t each = 1;
  /// The items can be cut into this many equal shares, which `Place::sliced` speaks of.
  int64_t shares = 1;
  /// Estimates: the time of one block, and how many its registers allow at once.
  double micros = kBlockMicros;
  int64_t resident = kResidentBlocks;

  int64_t blocks() const { return divide_up(items, each); }
};

/// Its arguments and its own count of blocks. Unless `span` is 0, the blocks cover only so many items from
/// `first_item`.
inline constexpr std::string_view kPieceParameters =
    "const long long* a, unsigned block, long long first_item, int span";

/// Makes the piece do nothing while the word at `gate` is not 0.
void add_gate(Piece& piece, const Place& gate);

/// The C++ type of an element. Bools are bytes, and float16 and bfloat16 are their bits.
std::string_view type_name(DType dtype);

/// Writes a piece from the top. Its code may use the prelude, `Index`, and `thread`, which counts across its blocks.
class PieceBuilder {
 public:
  /// No position or count goes beyond `largest`. Unless it is `specialised` and large, numbers are arguments, so that
  /// one kernel serves all sizes.
  PieceBuilder(int64_t largest, bool specialised);

  /// An expression for a number, of type `Index`.
  std::string number(int64_t value);
  /// Each of these declares a name.
  PieceBuilder& number(std::string_view name, int64_t value);
  PieceBuilder& type(std::string_view name, DType dtype);
  PieceBuilder& reads(std::string_view name, std::string_view type, const Place& place);
  PieceBuilder& writes(std::string_view name, std::string_view type, const Place& place);

  PieceBuilder& code(std::string_view lines);
  /// The rest of the code runs once for each `thread` below `count`. These are the items, in so many `shares`.
  PieceBuilder& for_each_of(int64_t count, int64_t shares = 1);
  /// For code that finds its own items.
  PieceBuilder& items(int64_t count, int64_t each = 1, int64_t shares = 1);
  PieceBuilder& takes(double micros, int64_t resident = kResidentBlocks);
  Piece finish() { return std::move(piece_); }

 private:
  std::string argument(const Argument& value);
  PieceBuilder& pointer(std::string_view name, const std::string& type, const Place& place);

  Piece piece_;
  bool specialised_;
};

}  // namespace cornu::cuda
