// Moves rows: out of arrays in any order, and from batch to batch.

#include <cornu/core/format.h>
#include <cornu/core/random/seed.h>
#include <cornu/trainer/data/stage.h>

#include <algorithm>
#include <array>
#include <bit>

namespace cornu::data {
namespace {

/// The list of x, y and sample_weight, and then of the masks of x if it has any.
TensorTree as_tree(const Batch& batch) {
  std::vector<TensorTree> parts{batch.x, batch.y, batch.sample_weight};
  std::vector<TensorTree> masks;
  batch.x.for_each([&](const Tensor& x) { masks.push_back(x.mask().defined() ? TensorTree(x.mask()) : TensorTree()); });
  if (std::ranges::any_of(masks, &TensorTree::is_leaf)) parts.push_back(TensorTree::list(std::move(masks)));
  return TensorTree::list(std::move(parts));
}

Batch as_batch(const TensorTree& tree) {
  Batch batch{tree[0], tree[1], tree[2]};
  if (tree.size() == 3) return batch;
  batch.x = batch.x.map([mask = tree[3].children().begin()](const Tensor& x) mutable {
    const TensorTree& own = *mask++;
    return own.is_leaf() ? x.with_mask(own.leaf()) : x;
  });
  return batch;
}

/// Some of the rows of a batch.
struct Piece {
  TensorTree tree;
  int64_t first = 0;
  int64_t count = 0;
};

SpecTree sample_specs(const TensorTree& tree) {
  return tree.map([](const Tensor& tensor) { return TensorSpec{tensor.shape().with(0, kUnknown), tensor.dtype()}; });
}

Batch join_pieces(const std::vector<Piece>& pieces, int64_t rows) {
  const SpecTree specs = sample_specs(pieces[0].tree);
  std::vector<Buffer> buffers;
  std::vector<size_t> row_bytes;
  specs.for_each([&](const TensorSpec& spec) {
    buffers.push_back(Buffer::allocate(TensorSpec{spec.shape.with(0, rows), spec.dtype}.bytes()));
    row_bytes.push_back(buffers.back().size() / static_cast<size_t>(rows));
  });
  size_t done = 0;
  for (const Piece& piece : pieces) {
    if (const SpecTree others = sample_specs(piece.tree); others != specs) {
      fail(
          "Dataset: cannot join samples whose x, y and sample_weight are {} and {} in a batch. Sequences of different "
          "lengths need bucket_by_sequence_length, with pad_targets if they are in y.",
          specs, others);
    }
    size_t leaf = 0;
    piece.tree.for_each([&](const Tensor& tensor) {
      const size_t size = row_bytes[leaf];
      std::copy_n(tensor.buffer().data() + (static_cast<size_t>(piece.first) * size),
                  static_cast<size_t>(piece.count) * size, buffers[leaf++].data() + (done * size));
    });
    done += static_cast<size_t>(piece.count);
  }
  return as_batch(specs.map([&, leaf = size_t{0}](const TensorSpec& spec) mutable {
    return Tensor::adopt(buffers[leaf++], {spec.shape.with(0, rows), spec.dtype});
  }));
}

}  // namespace

Iterator RowView::iterate(int64_t pass, int64_t size, const Share& share) const {
  return make_iterator([gather = gather, count = count, row_at = order(pass), size, share,
                        position = int64_t{0}]() mutable -> std::optional<Batch> {
    if (position == count) return std::nullopt;
    const int64_t all = std::min(size, count - position);
    const Share own = all >= share.ranks ? share : Share();
    Ints rows(static_cast<size_t>(own.count(all)));
    for (int64_t next = position + own.first(all); int64_t& row : rows) row = row_at(next++);
    position += all;
    Batch batch = gather(rows);
    if (own.ranks > 1) batch.whole_rows = all;
    return batch;
  });
}

RowView RowView::select(int64_t new_count, std::function<Order(int64_t pass)> pick) const {
  return {gather, new_count, [order = order, pick = std::move(pick)](int64_t pass) -> Order {
            return [row_at = order(pass), picked = pick(pass)](int64_t position) { return row_at(picked(position)); };
          }};
}

Stage Stage::of(const RowView& rows) {
  return {[rows](int64_t pass, const Share&) { return rows.iterate(pass, 1); }, rows.count, false, true, rows};
}

// A Feistel network is a permutation of the numbers with an even count of bits. Applying it again until the result is
// below `count` makes it one of [0, count). Halves of under 4 bits would mix unevenly.
RowView::Order random_order(int64_t count, int64_t seed) {
  const auto bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(count)));
  const int half = std::max(4, (bits + 1) / 2);
  std::array<int64_t, 8> keys{};
  for (size_t round = 0; round < keys.size(); ++round)
    keys[round] = random::derive_seed(seed, static_cast<int64_t>(round));
  return [count, half, keys](int64_t position) {
    const int64_t mask = (int64_t{1} << half) - 1;
    do {
      int64_t left = position >> half;
      int64_t right = position & mask;
      for (const int64_t key : keys) left = std::exchange(right, left ^ (random::derive_seed(key, right) & mask));
      position = (left << half) | right;
    } while (position >= count);
    return position;
  };
}

int64_t count_samples(const Batch& batch) {
  const TensorTree tree = as_tree(batch);
  const Tensors tensors = tree.flatten();
  if (tensors.empty()) fail("Dataset: an element holds no tensor");
  for (const Tensor& tensor : tensors) {
    if (tensor.rank() == 0 || tensor.dim(0) != tensors[0].dim(0)) {
      fail(
          "Dataset: every tensor needs the same number of samples on its first axis, but x, y and sample_weight are {}",
          specs_of(tree));
    }
  }
  return tensors[0].dim(0);
}

Batch join_batches(std::span<const Batch> batches) {
  std::vector<Piece> pieces;
  int64_t rows = 0;
  for (const Batch& batch : batches) {
    pieces.push_back({as_tree(batch), 0, count_samples(batch)});
    rows += pieces.back().count;
  }
  return join_pieces(pieces, rows);
}

Iterator regroup(Iterator input, int64_t size, bool drop_remainder) {
  return make_iterator(
      [input = std::move(input), size, drop_remainder, rest = Piece()]() mutable -> std::optional<Batch> {
        std::vector<Piece> pieces;
        int64_t rows = 0;
        while (rows < size) {
          if (rest.count == 0) {
            const std::optional<Batch> element = input->next();
            if (!element) break;
            rest = {as_tree(*element), 0, count_samples(*element)};
            continue;
          }
          const int64_t count = std::min(rest.count, size - rows);
          pieces.push_back({rest.tree, rest.first, count});
          rest.first += count;
          rest.count -= count;
          rows += count;
        }
        if (rows == 0 || (drop_remainder && rows < size)) return std::nullopt;
        return join_pieces(pieces, rows);
      });
}

}  // namespace cornu::data
