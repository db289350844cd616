#pragma once
// SIGINT and SIGTERM during training.

#include <cornu/core/error.h>

namespace cornu {
class Trainer;
}

namespace cornu::cli {

/// While it lives, either signal has the model's `fit` finish its step and return. Another, a second or more later,
/// ends the process at once. There can be one at a time.
class Interruption {
 public:
  explicit Interruption(Trainer& model);
  ~Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;

  /// The first that came, or 0.
  static int signal();
};

/// A run that a signal ended.
class Interrupted : public Error {
 public:
  Interrupted(int signal, std::string_view advice);

  int signal() const { return signal_; }

 private:
  int signal_;
};

}  // namespace cornu::cli
