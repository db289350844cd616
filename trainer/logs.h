#pragma once

#include <concepts>
#include <cstddef>
#include <iosfwd>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cornu {

/// The values of the loss and the metrics, in order: `logs["accuracy"]` or `logs[0]`.
class Logs {
 public:
  size_t size() const { return names_.size(); }
  bool empty() const { return names_.empty(); }
  const std::vector<std::string>& names() const { return names_; }
  bool contains(std::string_view name) const;
  /// Where a name is. An unknown name is an error that lists the known ones.
  size_t position(std::string_view name) const;

  /// The number under a name or at a position. An entry of several numbers is an error.
  double operator[](std::string_view name) const { return number(position(name)); }
  template <std::integral I>
  double operator[](I index) const {
    return number(static_cast<size_t>(index));
  }
  /// The numbers of an entry, of which a metric may have one for each class.
  std::span<const double> values(size_t index) const;
  std::span<double> values(size_t index);

  /// Adds an entry at the end, or replaces the one of that name.
  void set(std::string_view name, double value) { set(name, std::span(&value, 1)); }
  void set(std::string_view name, std::span<const double> values);
  /// The entries of these names, in their order.
  Logs select(const std::vector<std::string>& names) const;

  bool operator==(const Logs&) const = default;

 private:
  double number(size_t index) const;
  void check_position(size_t index) const;

  std::vector<std::string> names_;
  std::vector<std::vector<double>> values_;
};

/// Such as "accuracy: 0.9125 - loss: 0.2471". An entry of several numbers shows their mean.
std::string to_string(const Logs& logs);
std::ostream& operator<<(std::ostream& stream, const Logs& logs);

}  // namespace cornu
