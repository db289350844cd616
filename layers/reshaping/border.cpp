#include <cornu/core/format.h>
#include <cornu/core/ops/indexing.h>
#include <cornu/core/ops/joining.h>
#include <cornu/layers/reshaping/border.h>

namespace cornu {

layers::Margins ConfigTraits<layers::Margins>::read(const Config& config) {
  layers::Margins margins;
  margins.given_ = config;
  return margins;
}

namespace layers {
namespace {
const Registration kBorders([] {
  register_builtin<ZeroPadding1D>("keras.layers", "ZeroPadding1D");
  register_builtin<ZeroPadding2D>("keras.layers", "ZeroPadding2D");
  register_builtin<ZeroPadding3D>("keras.layers", "ZeroPadding3D");
  register_builtin<Cropping1D>("keras.layers", "Cropping1D");
  register_builtin<Cropping2D>("keras.layers", "Cropping2D");
  register_builtin<Cropping3D>("keras.layers", "Cropping3D");
});
}  // namespace

Border::Border(Change change, int rank, const Margins& margins, const std::string& data_format,
               const LayerOptions& options)
    : Layer(options), change_(change), first_axis_(spatial_axis_of(data_format)) {
  const std::string owner = strformat("{}{}D", change == Change::Pad ? "ZeroPadding" : "Cropping", rank);
  check_argument(owner, "data_format", data_format, rules::kDataFormat);
  const Config given = write_config(margins);
  const std::vector<Config> axes = rank > 1 && given.is_list() ? given.items() : std::vector<Config>(rank, given);
  if (std::ssize(axes) != rank) {
    fail("{}: {} must be a number, or a list of {} numbers or pairs, got {}", owner, key_of(change), rank, given);
  }
  for (const Config& ends : axes) {
    margins_.push_back(per_axis(owner, key_of(change), read_config<Sizes>(ends), 2, rules::kNonNegative));
  }
  set_input_spec({.rank = rank + 2});
}

Config Border::margins_config() const {
  Config config = Layer::get_config();
  config.set(key_of(change_), margins_.size() == 1 ? write_config(margins_.front()) : write_config(margins_));
  return config;
}

TensorTree Border::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  const Tensor x = inputs;
  ops::PadWidth widths(x.rank());
  for (size_t i = 0; i < margins_.size(); ++i) widths[first_axis_ + i] = {margins_[i][0], margins_[i][1]};
  if (change_ == Change::Pad) return ops::pad(x, widths);

  std::vector<Index> key;
  for (const auto& [start, end] : widths) {
    const int64_t stop = x.dim(std::ssize(key)) - end;
    if (start >= stop && (start > 0 || end > 0)) {
      fail("cropping {} and {} leaves nothing of axis {} of shape {}", start, end, key.size(), x.shape());
    }
    key.emplace_back(Slice{start, stop});
  }
  return ops::get_item(x, key);
}

}  // namespace layers
}  // namespace cornu
