#include <cornu/core/lasting.h>
#include <cornu/core/recycler.h>

#include <algorithm>
#include <deque>
#include <mutex>

namespace cornu {
namespace {

/// No thread ever waits for it, so a forked child can't hang here.
class Recycler {
 public:
  static constexpr size_t kSmallest = size_t{64} << 10U;
  static constexpr size_t kLargest = size_t{64} << 20U;

  Buffer take(size_t size) {
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
      const auto found = std::ranges::find(blocks_, size, &Buffer::size);
      if (found != blocks_.end()) {
        Buffer block = std::move(*found);
        blocks_.erase(found);
        bytes_ -= size;
        return block;
      }
    }
    return Buffer::allocate(size);
  }

  void give(Buffer block) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return;
    bytes_ += block.size();
    blocks_.push_front(std::move(block));
    for (; bytes_ > kCapacity; blocks_.pop_back()) bytes_ -= blocks_.back().size();
  }

 private:
  static constexpr size_t kCapacity = size_t{256} << 20U;
  std::mutex mutex_;
  /// The last dropped comes first, since it may still be in the cache.
  std::deque<Buffer> blocks_;
  size_t bytes_ = 0;
};

}  // namespace

Buffer recycled_buffer(size_t size) {
  if (size < Recycler::kSmallest || size > Recycler::kLargest) return Buffer::allocate(size);
  Buffer block = lasting<Recycler>().take(size);
  std::byte* const data = block.data();
  auto give_back = [block = std::move(block)](void* /*data*/) mutable { lasting<Recycler>().give(std::move(block)); };
  return {data, size, std::shared_ptr<void>(data, std::move(give_back))};
}

}  // namespace cornu
