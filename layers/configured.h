#pragma once
// For Cornu's own code.

#include <cornu/layers/weights.h>

namespace cornu {

/// An initializer, regularizer or constraint whose arguments are all in one struct of options.
template <class Base, class OptionsType>
class Configured : public Base {
 public:
  using Options = OptionsType;

  Config get_config() const override { return write_options(options_); }

 protected:
  Configured(std::string_view class_name, const Options& options) : options_(checked(class_name, options)) {}
  const Options& options() const { return options_; }

 private:
  Options options_;
};

}  // namespace cornu
