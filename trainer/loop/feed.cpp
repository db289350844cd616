#include <cornu/core/distribution/group.h>
#include <cornu/core/format.h>
#include <cornu/core/random/seed.h>
#include <cornu/trainer/loop/accord.h>
#include <cornu/trainer/loop/feed.h>

#include <zlib.h>

#include <algorithm>
#include <cstring>

namespace cornu {
namespace {

/// The tree with nothing in place of each undefined tensor.
TensorTree pruned(const TensorTree& tree) {
  if (tree.is_leaf()) return tree.leaf().defined() ? tree : TensorTree();
  if (tree.is_none()) return tree;
  std::vector<TensorTree> children;
  std::vector<TensorTree::Entry> entries;
  for (size_t i = 0; i < tree.size(); ++i) {
    if (tree.is_dict()) {
      entries.emplace_back(tree.keys()[i], pruned(tree[i]));
    } else {
      children.push_back(pruned(tree[i]));
    }
  }
  return tree.is_dict() ? TensorTree::dict(std::move(entries)) : TensorTree::list(std::move(children));
}

SpecTree batch_specs(const TensorTree& packed, int64_t rows) {
  return packed.map([&](const Tensor& leaf) { return TensorSpec{leaf.shape().with(0, rows), leaf.dtype()}; });
}

/// The rows of the whole batch, of which a source may have given only this rank's share.
int64_t whole_rows(const Batch& batch) {
  const int64_t rows = count_rows(batch);
  if (batch.whole_rows == 0) return rows;
  const Share share = distribution::current_group() != nullptr ? distribution::current_group()->share() : Share();
  if (rows != share.count(batch.whole_rows)) {
    fail("the share of rank {} in a batch of {} has {} rows, got {}", share.rank, batch.whole_rows,
         share.count(batch.whole_rows), rows);
  }
  return batch.whole_rows;
}

}  // namespace

TensorTree pack(const Batch& batch) {
  const TensorTree x = pruned(batch.x);
  std::vector<TensorTree> masks;
  x.for_each([&](const Tensor& leaf) { masks.push_back(pruned(leaf.mask())); });
  return TensorTree::list({x, pruned(batch.y), pruned(batch.sample_weight), TensorTree::list(std::move(masks))});
}

Batch unpack(const TensorTree& packed) {
  auto with_mask = [&masks = packed[3], next = size_t{0}](const Tensor& leaf) mutable {
    const TensorTree& mask = masks[next++];
    return mask.is_none() ? leaf : leaf.with_mask(mask.leaf());
  };
  return {packed[0].map(with_mask), packed[1], packed[2]};
}

SpecTree pack_specs(const SpecTree& x, const SpecTree& y, const SpecTree& sample_weight) {
  return SpecTree::list({x, y, sample_weight, SpecTree::list(std::vector<SpecTree>(x.flatten().size()))});
}

int64_t count_rows(const Batch& batch) {
  std::optional<int64_t> rows;
  const auto count = [&](std::string_view what, const TensorTree& tree) {
    tree.for_each([&](const Tensor& leaf) {
      if (!leaf.defined()) return;
      if (!leaf.is_concrete()) fail("{} must have values, but is symbolic or being traced", what);
      if (leaf.rank() == 0) fail("{} must have the samples on its first axis, but is a scalar", what);
      if (rows && leaf.dim(0) != *rows) {
        fail("the data must have one number of rows, but x has {} and {} has {} (shape {})", *rows,
             what == "x" ? "another part of x" : what, leaf.dim(0), leaf.shape());
      }
      rows = leaf.dim(0);
    });
  };
  count("x", batch.x);
  if (!rows) fail("x holds no tensor");
  count("y", batch.y);
  count("sample_weight", batch.sample_weight);
  if (*rows == 0) fail("the data has no rows: x is {}", specs_of(pruned(batch.x)));
  return *rows;
}

TensorTree Chunk::batch(int64_t step) const {
  const auto first = static_cast<size_t>(batches.first_row + (step * batch_size));
  const auto rows = static_cast<size_t>(batch_size);
  return specs->map([&, leaf = data.begin()](const TensorSpec& spec) mutable {
    const Buffer& all = (leaf++)->buffer();
    const size_t row_bytes = spec.bytes() / rows;
    if (batches.order.empty() || row_bytes == 0) return Tensor::adopt(all.slice(first * row_bytes, spec.bytes()), spec);
    const Buffer gathered = Buffer::allocate(spec.bytes());
    for (size_t i = 0; i < rows; ++i) {
      const auto row = static_cast<size_t>(batches.order[first + i]);
      std::memcpy(gathered.data() + (i * row_bytes), all.data() + (row * row_bytes), row_bytes);
    }
    return Tensor::adopt(gathered, spec);
  });
}

void Feed::skip(int64_t count) {
  while (count > 0 && !ended()) count -= next(count).batches.steps;
}

TensorFeed::TensorFeed(const Batch& data, int64_t first_row, int64_t rows, int64_t batch_size,
                       std::optional<int64_t> seed)
    : first_row_(first_row), rows_(rows), batch_size_(std::min(batch_size, rows)), seed_(seed), position_(rows) {
  const TensorTree packed = pack(data);
  compare_first_rows(packed, false);
  leaves_ = packed.flatten();
  full_specs_ = batch_specs(packed, batch_size_);
  if (rows_ % batch_size_ != 0) last_specs_ = batch_specs(packed, rows_ % batch_size_);
}

void TensorFeed::start(int64_t pass) {
  position_ = 0;
  ++passes_;
  if (!seed_) return;
  order_ = Ints();  // So that two orders never take memory at once.
  order_ = random::permutation(rows_, random::derive_seed(*seed_, pass));
  if (first_row_ == 0) return;
  for (int64_t& row : order_) row += first_row_;
}

Chunk TensorFeed::next(int64_t most) {
  const int64_t left = rows_ - position_;
  const bool full = left >= batch_size_;
  const Chunk chunk{.data = leaves_,
                    .specs = full ? &full_specs_ : &last_specs_,
                    .layout = full ? 0 : 1,
                    .batch_size = full ? batch_size_ : left,
                    .batches = {.steps = full ? std::min(most, left / batch_size_) : 1,
                                .first_row = seed_ ? position_ : first_row_ + position_,
                                .order = order_,
                                .recur = seed_ || passes_ > 1}};
  position_ += chunk.batches.steps * chunk.batch_size;
  return chunk;
}

TensorTree TensorFeed::peek() {
  const Chunk chunk = next(1);
  position_ -= chunk.batch_size;
  return chunk.batch(0);
}

void SourceFeed::start(int64_t pass) {
  ahead_.reset();
  iterator_.reset();
  const distribution::Group* group = distribution::current_group();
  iterator_ = group != nullptr ? source_->iterate_share(pass, group->share()) : source_->iterate(pass);
  if (ended()) fail("the data source has no batches{}", pass > 0 ? strformat(" in pass {}", pass) : "");
  taken_ = 0;
  const bool is_first = std::exchange(first_rows_, whole_rows(*ahead_)) == 0;
  if (group == nullptr || !is_first) return;
  compare_first_rows(pack(ahead_->whole_rows == 0 ? *ahead_ : source_->iterate(pass)->next().value()), true);
}

TensorTree SourceFeed::peek() { return ended() ? TensorTree() : pack(*ahead_); }

SpecTree SourceFeed::peek_specs() { return ended() ? SpecTree() : batch_specs(peek(), whole_rows(*ahead_)); }

std::optional<uint32_t> SourceFeed::fingerprint() const {
  if (taken_ == 0 || is_share_) return std::nullopt;
  uLong checksum = 0;
  for (const Tensor& leaf : leaves_) {
    if (leaf.numel() > 0) checksum = crc32_z(checksum, leaf.buffer().as<const Bytef>(), leaf.buffer().size());
  }
  return static_cast<uint32_t>(checksum);
}

bool SourceFeed::ended() {
  if (!ahead_ && iterator_) {
    ahead_ = iterator_->next();
    if (!ahead_) iterator_.reset();
  }
  return !ahead_;
}

Chunk SourceFeed::next(int64_t /*most*/) {
  const Batch batch = std::exchange(ahead_, std::nullopt).value();
  const int64_t rows = whole_rows(batch);
  is_share_ = batch.whole_rows != 0;
  const TensorTree packed = pack(batch);
  leaves_ = packed.flatten();
  ++taken_;
  if (SpecTree specs = batch_specs(packed, rows); specs != specs_) {
    specs_ = std::move(specs);
    ++layout_;
  }
  return {
      .data = leaves_, .specs = &specs_, .layout = layout_, .batch_size = rows, .batches = {.shares_only = is_share_}};
}

}  // namespace cornu
