#include <cornu/core/format.h>
#include <cornu/core/random/seed.h>
#include <cornu/trainer/data/dataset.h>
#include <cornu/trainer/data/stage.h>

#include <algorithm>
#include <limits>

namespace cornu::data {
namespace {

void require_at_least(std::string_view what, int64_t value, int64_t least) {
  if (value < least) fail("Dataset::{} must be {} or more, got {}", what, least, value);
}

int64_t divide_up(int64_t count, int64_t size) { return (count / size) + (count % size != 0 ? 1 : 0); }

Iterator shuffle_through_buffer(Iterator input, int64_t buffer_size, int64_t seed) {
  return make_iterator([input = std::move(input), buffer_size, seed, held = std::vector<Batch>(),
                        draws = int64_t{0}]() mutable -> std::optional<Batch> {
    while (std::ssize(held) < buffer_size) {
      std::optional<Batch> element = input->next();
      if (!element) break;
      held.push_back(std::move(*element));
    }
    if (held.empty()) return std::nullopt;
    std::swap(held[static_cast<size_t>(random::derive_seed(seed, draws++)) % held.size()], held.back());
    Batch drawn = std::move(held.back());
    held.pop_back();
    return drawn;
  });
}

/// The number that round `round` of a repeat gives its input. No two rounds of any passes share one.
int64_t inner_pass(int64_t pass, int64_t round, std::optional<int64_t> rounds) {
  const auto span = static_cast<uint64_t>(rounds.value_or(int64_t{1} << 32));
  return static_cast<int64_t>(((static_cast<uint64_t>(pass) * span) + static_cast<uint64_t>(round)) &
                              uint64_t{std::numeric_limits<int64_t>::max()});
}

}  // namespace

Dataset::Dataset(Stage stage) : stage_(std::make_shared<Stage>(std::move(stage))) {}

Dataset Dataset::from_tensors(const TensorTree& x, const TensorTree& y, const TensorTree& sample_weight) {
  const auto as_array = [](const Tensor& tensor) { return Array(tensor); };
  return from_arrays(x.map(as_array), y.map(as_array), sample_weight.map(as_array));
}

Dataset Dataset::from_files(const DataFiles& files) {
  const auto open = [](const std::string& path) { return path.empty() ? ArrayTree() : open_arrays(path); };
  return from_arrays(open(files.x), open(files.y), open(files.sample_weight));
}

Dataset Dataset::from_arrays(const ArrayTree& x, const ArrayTree& y, const ArrayTree& sample_weight) {
  const std::vector<Array> inputs = x.flatten();
  if (inputs.empty()) fail("Dataset: x holds no array");
  const int64_t count = inputs[0].rows();
  const auto check = [&](std::string_view name, const ArrayTree& arrays) {
    arrays.for_each([&](const Array& array) {
      if (array.rows() != count) fail("Dataset: x has {} rows, but an array of {} has {}", count, name, array.rows());
    });
  };
  check("x", x);
  check("y", y);
  check("sample_weight", sample_weight);
  const auto gather =
      [arrays = std::make_shared<ArrayTree>(ArrayTree::list({x, y, sample_weight}))](std::span<const int64_t> rows) {
        const TensorTree all = arrays->map([&](const Array& array) { return array.gather(rows); });
        return Batch{all[0], all[1], all[2]};
      };
  return Dataset(Stage::of({gather, count}));
}

Dataset Dataset::from_source(std::shared_ptr<const DataSource> source) {
  if (!source) fail("Dataset::from_source: the source is null");
  Stage stage{.size = source->size(), .infinite = source->is_infinite()};
  stage.start = [source = std::move(source)](int64_t pass, const Share& share) {
    // The user's iterator may refer to its source, so it must be destroyed first.
    struct Owned {
      std::shared_ptr<const DataSource> source;
      Iterator iterator;
    };
    Owned own{source, share.ranks > 1 ? source->iterate_share(pass, share) : source->iterate(pass)};
    if (!own.iterator) fail("Dataset::from_source: the source gave a null iterator");
    return make_iterator([own = std::move(own)] { return own.iterator->next(); });
  };
  return Dataset(std::move(stage));
}

Dataset Dataset::from_generator(std::function<Generator(int64_t pass)> start) {
  if (!start) fail("Dataset::from_generator: the function is empty");
  // Shared, so that it is never copied and outlives the generators, which may refer to what it captured.
  return Dataset(Stage{[start = std::make_shared<decltype(start)>(std::move(start))](int64_t pass, const Share&) {
    return make_iterator([own = std::pair(start, (*start)(pass))] { return own.second(); });
  }});
}

Dataset Dataset::map(std::function<Batch(Batch)> function, const MapOptions& options) const {
  if (!function) fail("Dataset::map: the function is empty");
  require_at_least("map: threads", options.threads, 0);
  const auto apply = [function = std::make_shared<decltype(function)>(std::move(function)),
                      single_rows = stage_->single_rows](Batch element) {
    const int64_t whole_rows = element.whole_rows;
    Batch mapped = (*function)(std::move(element));
    mapped.whole_rows = whole_rows;
    if (single_rows && count_samples(mapped) != 1) {
      fail("Dataset::map: before batch, a sample must keep a first axis of size 1, but it came back with {}",
           count_samples(mapped));
    }
    return mapped;
  };
  return Dataset(stage_->with_start([stage = stage_, apply, options](int64_t pass, const Share& share) {
    Iterator elements = stage->start(pass, options.by_sample ? share : Share());
    if (options.threads > 0)
      return run_in_background(std::move(elements), apply, options.threads, int64_t{2} * options.threads);
    return make_iterator([input = std::move(elements), apply]() -> std::optional<Batch> {
      std::optional<Batch> element = input->next();
      if (!element) return std::nullopt;
      return apply(std::move(*element));
    });
  }));
}

Dataset Dataset::shuffle(const ShuffleOptions& options) const {
  require_at_least("shuffle: buffer_size", options.buffer_size, 1);
  const int64_t seed = options.seed ? *options.seed : random::next_seed();
  if (const std::optional<RowView>& rows = stage_->rows) {
    return Dataset(Stage::of(rows->select(rows->count, [count = rows->count, seed](int64_t pass) {
      return random_order(count, random::derive_seed(seed, pass));
    })));
  }
  return Dataset(
      stage_->with_start([stage = stage_, size = options.buffer_size, seed](int64_t pass, const Share& share) {
        return shuffle_through_buffer(stage->start(pass, share), size, random::derive_seed(seed, pass));
      }));
}

Dataset Dataset::batch(int64_t size, const BatchOptions& options) const {
  require_at_least("batch: size", size, 1);
  const bool drop = options.drop_remainder;
  Stage batches{.infinite = stage_->infinite};
  Dataset input = *this;
  if (const std::optional<int64_t> samples = stage_->size; samples && stage_->single_rows) {
    batches.size = drop ? *samples / size : divide_up(*samples, size);
    if (drop) input = take(*samples / size * size);
  }
  batches.start = [stage = input.stage_, size, drop](int64_t pass, const Share& share) {
    return stage->rows ? stage->rows->iterate(pass, size, share) : regroup(stage->start(pass, {}), size, drop);
  };
  return Dataset(std::move(batches));
}

Dataset Dataset::repeat(std::optional<int64_t> count) const {
  if (count) require_at_least("repeat: count", *count, 0);
  if (count == 0 || stage_->size == 0) return take(0);
  Stage rounds{.infinite = stage_->infinite || !count, .single_rows = stage_->single_rows};
  if (const std::optional<int64_t> each = stage_->size; count && each) {
    if (*count <= std::numeric_limits<int64_t>::max() / *each) rounds.size = *count * *each;
  }
  rounds.start = [stage = stage_, count](int64_t pass, const Share& share) {
    return make_iterator([stage, count, pass, share, round = int64_t{0}, input = Iterator()]() mutable {
      std::optional<Batch> element = input ? input->next() : std::nullopt;
      while (!element && round != count) {
        input.reset();
        input = stage->start(inner_pass(pass, round++, count), share);
        element = input->next();
        if (!count) break;  // An empty round ends it, since more of them might never give an element.
      }
      return element;
    });
  };
  return Dataset(std::move(rounds));
}

Dataset Dataset::take(int64_t count) const {
  require_at_least("take: count", count, 0);
  return stride(0, 1, count);
}

Dataset Dataset::skip(int64_t count) const {
  require_at_least("skip: count", count, 0);
  return stride(count, 1, std::nullopt);
}

Dataset Dataset::shard(int64_t count, int64_t index) const {
  require_at_least("shard: count", count, 1);
  if (index < 0 || index >= count) fail("Dataset::shard: index must be from 0 to {}, got {}", count - 1, index);
  return stride(index, count, std::nullopt);
}

Dataset Dataset::stride(int64_t first, int64_t step, std::optional<int64_t> count) const {
  Stage picked{.infinite = stage_->infinite && !count, .single_rows = stage_->single_rows};
  if (stage_->infinite || count == 0) picked.size = count;
  if (const std::optional<int64_t> size = stage_->size) {
    const int64_t available = divide_up(std::max<int64_t>(*size - first, 0), step);
    picked.size = std::min(available, count.value_or(available));
  }
  if (const std::optional<RowView>& rows = stage_->rows) {
    return Dataset(Stage::of(rows->select(picked.size.value_or(0), [first, step](int64_t) -> RowView::Order {
      return [first, step](int64_t position) { return first + (position * step); };
    })));
  }
  picked.start = [stage = stage_, first, step, count](int64_t pass, const Share& share) {
    return make_iterator([input = stage->start(pass, share), gap = first, step, count,
                          given = int64_t{0}]() mutable -> std::optional<Batch> {
      if (given++ == count) return std::nullopt;
      while (gap > 0 && input->next()) --gap;
      gap = step - 1;
      return input->next();
    });
  };
  return Dataset(std::move(picked));
}

Dataset Dataset::prefetch(int64_t count) const {
  require_at_least("prefetch: count", count, 1);
  return Dataset(stage_->with_start([stage = stage_, count](int64_t pass, const Share& share) {
    return run_in_background(stage->start(pass, share), nullptr, 1, count);
  }));
}

std::unique_ptr<BatchIterator> Dataset::iterate(int64_t pass) const { return stage_->start(pass, {}); }

std::unique_ptr<BatchIterator> Dataset::iterate_share(int64_t pass, const Share& share) const {
  return stage_->start(pass, share);
}

std::optional<int64_t> Dataset::size() const { return stage_->size; }

bool Dataset::is_infinite() const { return stage_->infinite; }

}  // namespace cornu::data
