#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace cornu {

/// Whether this thread is tracing, so that ops record nodes and compute nothing.
bool is_tracing();

/// While it lives, this thread computes eagerly, whatever trace, gradient or transaction is under way. Weights and
/// optimizer slots that are made on first use get their initial values under one.
class OutsideTrace {
 public:
  OutsideTrace();
  ~OutsideTrace();
  OutsideTrace(const OutsideTrace&) = delete;
  OutsideTrace& operator=(const OutsideTrace&) = delete;

 private:
  struct Saved;
  std::unique_ptr<Saved> saved_;
};

/// Extends this thread's path of layer names, which labels traced nodes and error messages.
class NameScope {
 public:
  explicit NameScope(std::string_view name);
  /// Makes `path` the whole path instead.
  static NameScope replacing(std::string path) { return {std::move(path), 0}; }
  ~NameScope();
  NameScope(const NameScope&) = delete;
  NameScope& operator=(const NameScope&) = delete;

  /// Such as "classifier/dense_1"; empty outside any scope.
  static const std::string& path();

 private:
  NameScope(std::string path, int /*overload*/);

  std::string outer_;
};

}  // namespace cornu
