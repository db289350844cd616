#pragma once
// Layers that add to the ends of the spatial axes, or take from them.

#include <cornu/layers/layer.h>
#include <cornu/layers/positional.h>
#include <cornu/layers/window.h>

namespace cornu::layers {

/// How many positions at the start and at the end of each spatial axis: `1` for all ends, `{1, 2}` with a number for
/// both ends of each axis, or `{{1, 0}, {2, 3}}`. If there is only one axis, `{1, 2}` is its start and its end.
class Margins {
 public:
  template <std::integral T>
  Margins(T all) : given_(all) {}
  Margins(std::initializer_list<Sizes> each) : given_(write_config(std::vector(each))) {}

 private:
  friend struct ConfigTraits<Margins>;
  Margins() = default;

  Config given_;
};

}  // namespace cornu::layers

template <>
struct cornu::ConfigTraits<cornu::layers::Margins> {
  static Config write(const layers::Margins& margins) { return margins.given_; }
  static layers::Margins read(const Config& config);
};

namespace cornu::layers {

/// Pads the spatial axes with zeros, or crops them.
class Border : public Layer {
 public:
  enum class Change : uint8_t { Pad, Crop };

 protected:
  Border(Change change, int rank, const Margins& margins, const std::string& data_format, const LayerOptions& options);
  /// The name of the argument with the margins.
  static std::string_view key_of(Change change) { return change == Change::Pad ? "padding" : "cropping"; }
  /// The config but for the options.
  Config margins_config() const;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  Change change_;
  int64_t first_axis_;
  /// The start and the end of each axis.
  std::vector<Ints> margins_;
};

/// A Border with its change, its number of spatial axes and its default margin in its type.
template <Border::Change kChange, int kRank, int kDefault = 1, class OptionsType = DataFormatOptions>
class BorderND : public Border {
 public:
  using Options = OptionsType;

  explicit BorderND(const Margins& margins = kDefault, const Options& options = {})
      : Border(kChange, kRank, margins, data_format_in(options), options), options_(options) {}
  explicit BorderND(std::initializer_list<Sizes> margins, const Options& options = {})
      : BorderND(Margins(margins), options) {}
  static BorderND from_config(const Config& config) {
    return from_defaulted<BorderND, Options>(ConfigReader(config), key_of(kChange), Margins(kDefault));
  }
  Config get_config() const override { return write_options(options_, margins_config()); }

 private:
  Options options_;
};

using ZeroPadding1D = BorderND<Border::Change::Pad, 1>;
using ZeroPadding2D = BorderND<Border::Change::Pad, 2>;
using ZeroPadding3D = BorderND<Border::Change::Pad, 3>;
using Cropping1D = BorderND<Border::Change::Crop, 1, 1, LayerOptions>;
using Cropping2D = BorderND<Border::Change::Crop, 2, 0>;
using Cropping3D = BorderND<Border::Change::Crop, 3>;

}  // namespace cornu::layers
