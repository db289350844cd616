#include <cornu/core/format.h>
#include <cornu/trainer/saving/hdf5/library.h>
#include <cornu/trainer/saving/hdf5/writer.h>

#include <algorithm>
#include <array>
#include <unordered_map>

namespace cornu::saving::hdf5 {
namespace {

/// A file in memory, of which only the pages that are written take room.
class SparseMedium final : public Medium {
 public:
  uint64_t size() const override { return size_; }
  void resize(uint64_t size) override { size_ = size; }

  void read(uint64_t position, std::span<std::byte> into) const override {
    for_each_page(position, into, [&](uint64_t number, uint64_t offset, std::span<std::byte> part) {
      const auto page = pages_.find(number);
      if (page == pages_.end()) {
        std::ranges::fill(part, std::byte{});
      } else {
        std::copy_n(page->second.data() + offset, part.size(), part.data());
      }
    });
  }

  void write(uint64_t position, std::span<const std::byte> bytes) override {
    size_ = std::max(size_, position + bytes.size());
    for_each_page(position, bytes, [&](uint64_t number, uint64_t offset, std::span<const std::byte> part) {
      std::ranges::copy(part, pages_[number].data() + offset);
    });
  }

 private:
  static constexpr uint64_t kPage = 1024;

  template <class Bytes, class Visit>
  static void for_each_page(uint64_t position, Bytes bytes, Visit visit) {
    while (!bytes.empty()) {
      const uint64_t count = std::min<uint64_t>(bytes.size(), kPage - (position % kPage));
      visit(position / kPage, position % kPage, bytes.first(count));
      position += count;
      bytes = bytes.subspan(count);
    }
  }

  std::unordered_map<uint64_t, std::array<std::byte, kPage>> pages_;
  uint64_t size_ = 0;
};

/// A variable's memory, and where in the file it belongs.
using Extent = std::pair<uint64_t, Buffer>;

/// Has the library write all but the values, and leave room for those.
std::vector<Extent> write_structure(Medium& medium, const std::vector<PlacedVariable>& variables) {
  const Access access;
  const Driver driver(medium);
  const Handle file(H5Fcreate("weights", H5F_ACC_TRUNC, H5P_DEFAULT, driver.access_list()));
  const Handle with_parents(H5Pcreate(H5P_LINK_CREATE));
  must(H5Pset_create_intermediate_group(with_parents, 1));
  const Handle unfilled(H5Pcreate(H5P_DATASET_CREATE));
  must(H5Pset_alloc_time(unfilled, H5D_ALLOC_TIME_EARLY));
  must(H5Pset_fill_time(unfilled, H5D_FILL_TIME_NEVER));
  must(H5Pset_obj_track_times(unfilled, false));

  std::vector<Extent> extents;
  for (const auto& [path, variable] : variables) {
    const std::vector<hsize_t> dims(variable.shape().begin(), variable.shape().end());
    const Handle space(H5Screate_simple(static_cast<int>(dims.size()), dims.data(), nullptr));
    const Handle type(native_type(variable.dtype()));
    const Handle dataset(H5Dcreate2(file, path.c_str(), type, space, with_parents, unfilled, H5P_DEFAULT));
    if (variable.buffer().size() != 0) extents.emplace_back(must(H5Dget_offset(dataset)), variable.buffer());
  }
  // Closing would do this too, but could not report a failure.
  must(H5Fflush(file, H5F_SCOPE_LOCAL));
  return extents;
}

}  // namespace

std::vector<io::InputFile> lay_out(const std::vector<PlacedVariable>& variables) {
  SparseMedium medium;
  std::vector<Extent> extents = write_structure(medium, variables);
  std::ranges::sort(extents, {}, &Extent::first);

  std::vector<io::InputFile> pieces;
  uint64_t position = 0;
  const auto add_structure_until = [&](uint64_t end) {
    if (end == position) return;
    const Buffer bytes = Buffer::allocate(end - position);
    medium.read(position, {bytes.data(), bytes.size()});
    pieces.emplace_back(bytes, "weights");
  };
  for (const auto& [start, values] : extents) {
    add_structure_until(start);
    pieces.emplace_back(values, "weights");
    position = start + values.size();
  }
  add_structure_until(medium.size());
  return pieces;
}

}  // namespace cornu::saving::hdf5
