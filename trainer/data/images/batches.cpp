#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/core/random/seed.h>
#include <cornu/core/settings.h>
#include <cornu/trainer/data/images/batches.h>

#include <algorithm>
#include <numeric>

namespace cornu::data {
namespace {

void check_image_options(const ImageDatasetOptions& options) {
  const std::string mode = options.label_mode.value_or("int");
  if (mode != "int" && mode != "categorical" && mode != "binary") {
    fail(R"(label_mode must be "int", "categorical", "binary" or std::nullopt, got "{}")", mode);
  }
  if (options.batch_size.value_or(1) < 1) fail("batch_size must be 1 or more, got {}", *options.batch_size);
  if (options.threads.value_or(0) < 0) fail("threads must be 0 or more, got {}", *options.threads);
  const double split = options.validation_split;
  if (!(split >= 0) || split >= 1) fail("validation_split must be from 0 to below 1, got {}", split);
  if (split == 0) {
    if (!options.subset.empty()) fail("subset needs a validation_split");
    return;
  }
  if (options.subset != "training" && options.subset != "validation") {
    fail(R"(with a validation_split, subset must be "training" or "validation", a call for each, got "{}")",
         options.subset);
  }
  if (options.shuffle && !options.seed) {
    fail("a validation_split with shuffle needs a seed, the same for both subsets, or else they would overlap");
  }
}

void check_labels_fit(const ImageFiles& files, const ImageDatasetOptions& options) {
  if (options.label_mode.value_or("int") == "int") return;
  const std::vector<std::string>& names = files.class_names();
  if (options.label_mode == "binary" && names.size() != 2) {
    fail(R"(label_mode "binary" needs 2 classes, got {}: {})", names.size(), join(names));
  }
  for (const int64_t label : options.labels.value_or(Ints())) {
    if (label >= 0 && label < std::ssize(names)) continue;
    fail(R"(label_mode "{}" needs labels that count from 0 with no gap, got {})", *options.label_mode, join(names));
  }
}

/// The last files are for validation: of a random order, unless nothing is shuffled.
void keep_subset(ImageFiles& files, const ImageDatasetOptions& options) {
  const auto held_out = static_cast<int64_t>(options.validation_split * static_cast<double>(files.size()));
  if (held_out == 0) {
    fail("a validation_split of {} leaves none of the {} pictures for validation", options.validation_split,
         files.size());
  }
  Ints order = random::permutation(files.size(), options.seed.value_or(0));
  if (!options.shuffle) std::ranges::sort(order);
  const std::span kept =
      options.subset == "training" ? std::span(order).first(order.size() - held_out) : std::span(order).last(held_out);
  std::ranges::sort(kept);
  files.keep(kept);
}

ImageDataset make_image_dataset(const std::string& directory, const ImageDatasetOptions& options) {
  check_image_options(options);
  const images::Resizer resizer(options);
  const auto files = std::make_shared<ImageFiles>(directory, options);
  check_labels_fit(*files, options);
  std::string found = strformat("{}: {} pictures", directory, files->size());
  if (options.label_mode) found += strformat(" in {} classes", files->class_names().size());
  if (options.validation_split > 0) {
    keep_subset(*files, options);
    found += strformat(", {} of them for {}", files->size(), options.subset);
  }
  if (files->skipped() > 0) found += strformat("; other files skipped: {}", files->skipped());
  if (options.verbose) write_log(LogLevel::Progress, found + "\n");

  Dataset numbers = Dataset::from_tensors(images::file_numbers(*files));
  if (options.shuffle) numbers = numbers.shuffle({.seed = options.seed});
  if (options.batch_size) numbers = numbers.batch(*options.batch_size);
  if (options.label_mode) {
    numbers = numbers.map(
        [files, mode = *options.label_mode](Batch batch) {
          std::vector<int32_t> labels;
          for (const int32_t file : batch.x.leaf().data<int32_t>()) labels.push_back(files->label(file));
          batch.y = images::encode_labels(labels, mode, std::ssize(files->class_names()));
          return batch;
        },
        {.by_sample = true});
  }
  return {images::with_pixels(numbers, files, resizer, options.threads), files};
}

}  // namespace

Tensor images::file_numbers(const ImageFiles& files) {
  const TensorSpec spec{{files.size()}, DType::Int32};
  const Buffer numbers = Buffer::allocate(spec.bytes());
  std::iota(numbers.as<int32_t>(), numbers.as<int32_t>() + files.size(), 0);
  return Tensor::adopt(numbers, spec);
}

Dataset images::with_pixels(const Dataset& numbers, std::shared_ptr<const ImageFiles> files, const Resizer& resizer,
                            std::optional<int> threads) {
  constexpr int kMostByDefault = 8;  // Each holds two batches.
  const auto read = [files = std::move(files), resizer](Batch batch) {
    const Tensor chosen = batch.x.flatten()[0];
    const TensorSpec spec{resizer.shape(chosen.numel()), DType::Float32};
    const Buffer pixels = Buffer::allocate(spec.bytes());
    const auto each = static_cast<size_t>(resizer.shape(1).numel());
    for (auto* next = pixels.as<float>(); const int32_t file : chosen.data<int32_t>()) {
      resizer(read_picture(files->path(file), resizer.channels()), {next, each});
      next += each;
    }
    batch.x = batch.x.map([&](const Tensor&) { return Tensor::adopt(pixels, spec); });
    return batch;
  };
  return numbers.map(read, {.threads = threads.value_or(std::min(thread_count(), kMostByDefault)), .by_sample = true});
}

Tensor images::encode_labels(const std::vector<int32_t>& labels, std::string_view label_mode, int64_t classes) {
  const int64_t count = std::ssize(labels);
  if (label_mode == "int") return {labels, {count}};
  if (label_mode == "binary") return {std::vector<float>(labels.begin(), labels.end()), {count, 1}};
  std::vector<float> rows(static_cast<size_t>(count * classes));
  for (int64_t i = 0; i < count; ++i) rows[(i * classes) + labels[i]] = 1;
  return {rows, {count, classes}};
}

const std::vector<std::string>& ImageDataset::class_names() const { return files_->class_names(); }

std::vector<std::string> ImageDataset::file_paths() const {
  std::vector<std::string> paths;
  for (int64_t file = 0; file < files_->size(); ++file) paths.push_back(files_->path(file));
  return paths;
}

ImageDataset image_dataset_from_directory(const std::string& directory, const ImageDatasetOptions& options) {
  try {
    return make_image_dataset(directory, options);
  } catch (ArgumentError& error) {
    error.add_subject("image_dataset_from_directory");
    throw;
  }
}

}  // namespace cornu::data
