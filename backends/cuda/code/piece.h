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

  /// The address so many bytes on.
  Place after(int64_t bytes) const;
  /// Just these bytes, counted from the address.
  Place part(int64_t offset, int64_t size) const;
  bool overlaps(const Place& other) const;
};

struct Piece {
  /// The body of a function of `const long long* a`, its arguments, and `unsigned block`, its own count of blocks.
  std::string code;
  std::vector<Argument> arguments;
  std::vector<Place> reads;
  std::vector<Place> writes;
  int64_t blocks = 1;

  /// Whether the two may run at the same time.
  bool is_independent_of(const Piece& other) const;
};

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
  PieceBuilder& reads(std::string_view name, std::string_view type, const Place& place, bool may_alias = false);
  PieceBuilder& writes(std::string_view name, std::string_view type, const Place& place, bool may_alias = false);

  PieceBuilder& code(std::string_view lines);
  /// The rest of the code runs once for each `thread` below `count`.
  PieceBuilder& for_each_of(int64_t count);
  PieceBuilder& blocks(int64_t count);
  Piece finish() { return std::move(piece_); }

 private:
  std::string argument(const Argument& value);
  PieceBuilder& pointer(std::string_view name, const std::string& type, const Place& place, bool may_alias);

  Piece piece_;
  bool specialised_;
};

}  // namespace cornu::cuda
