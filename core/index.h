#pragma once

#include <concepts>
#include <cstdint>
#include <optional>

namespace cornu {

/// Python's `start:stop:step`. `Slice{}` is the whole axis.
struct Slice {
  std::optional<int64_t> start = std::nullopt;
  std::optional<int64_t> stop = std::nullopt;
  std::optional<int64_t> step = std::nullopt;
};

/// One entry of a subscript: Python's `x[:, 0, None, ...]` is `x[{Slice{}, 0, kNewAxis, kEllipsis}]`.
struct Index {
  enum class Kind : uint8_t { Position, Range, NewAxis, Ellipsis };

  template <std::integral T>
  constexpr Index(T at) : kind(Kind::Position), position(static_cast<int64_t>(at)) {}
  constexpr Index(Slice slice) : kind(Kind::Range), range(slice) {}
  constexpr explicit Index(Kind marker) : kind(marker) {}

  Kind kind;
  int64_t position = 0;
  Slice range;
};

inline constexpr Index kNewAxis{Index::Kind::NewAxis};
inline constexpr Index kEllipsis{Index::Kind::Ellipsis};

}  // namespace cornu
