#include <cornu/core/format.h>
#include <cornu/tools/cli/pictures.h>
#include <cornu/trainer/data/images/batches.h>

#include <algorithm>

namespace cornu::cli {
namespace {

/// How pictures must be read to fit the model's input.
data::ImageDatasetOptions fitting_options(const Ports& inputs, const Request& request) {
  const std::vector<TensorSpec> specs = inputs.specs.flatten();
  const auto colours = [](int64_t channels) -> std::string {
    return channels == 1 ? "grayscale" : channels == 3 ? "rgb" : channels == 4 ? "rgba" : "";
  };
  if (specs.size() == 1 && specs[0].shape.rank() == 4 && specs[0].shape.with(0, 1).is_known()) {
    const Shape& shape = specs[0].shape;
    if (!colours(shape[3]).empty()) return {.color_mode = colours(shape[3]), .image_size = {shape[1], shape[2]}};
    if (!colours(shape[1]).empty()) {
      return {.color_mode = colours(shape[1]), .image_size = {shape[2], shape[3]}, .data_format = "channels_first"};
    }
  }
  fail("{}: --images needs a model with one input of a fixed height and width, and 1, 3 or 4 channels, but it takes {}",
       request.model, inputs.specs);
}

std::vector<std::string> classes_to_learn(const Model& model, const Request& request) {
  std::vector<std::string> classes = remembered_classes(model, request);
  return classes.empty() ? data::images::classes_in(request.samples.images) : classes;
}

/// The size of the last axis of the model's only output, which must have room for the classes.
int64_t units_for(const std::vector<std::string>& classes, const Ports& outputs, const Request& request) {
  const std::vector<TensorSpec> specs = outputs.specs.flatten();
  if (specs.size() != 1 || specs[0].shape.rank() != 2 || specs[0].shape[1] == kUnknown) {
    fail("{}: --images needs a model with one output, a row of scores, but it gives {}", request.model, outputs.specs);
  }
  const int64_t units = specs[0].shape[1];
  if (std::ssize(classes) > std::max<int64_t>(units, 2)) {
    fail("{}: has {} classes, but the model's output can tell apart only {}; fit --new-head gives it another",
         request.samples.images, classes.size(), std::max<int64_t>(units, 2));
  }
  return units;
}

/// The place of each picture's subfolder among `classes`.
Tensor class_numbers(const data::ImageFiles& files, const std::vector<std::string>& classes,
                     const std::string& folder) {
  std::vector<int32_t> places;
  for (const std::string& name : files.class_names()) {
    const auto found = std::ranges::find(classes, name);
    if (found == classes.end()) {
      fail(R"({}: "{}" is none of the model's classes ({}); fit --new-head learns others)", folder, name,
           join(classes));
    }
    places.push_back(static_cast<int32_t>(found - classes.begin()));
  }
  std::vector<int32_t> numbers;
  numbers.reserve(files.size());
  for (int64_t file = 0; file < files.size(); ++file) numbers.push_back(places[files.label(file)]);
  return {numbers, {files.size()}};
}

}  // namespace

Samples open_pictures(const std::string& folder, const Request& request, const Model& model, Targets targets) {
  const Ports inputs = inputs_of(model);
  data::ImageDatasetOptions options = fitting_options(inputs, request);
  options.follow_links = true;
  if (targets == Targets::Unused) options.label_mode.reset();
  const auto files = std::make_shared<data::ImageFiles>(folder, options);
  // The split takes the last files, which would be those of one class. No seed has a say, so that every run on this
  // folder holds out the same.
  if (request.validation_split > 0) files->keep(random::permutation(files->size(), 0));

  Samples samples{.streamed = true, .pictures = files};
  samples.x = inputs.specs.unflatten(std::vector{data::Array(data::images::file_numbers(*files))});
  samples.decode = [files, resizer = data::images::Resizer(options)](const Dataset& batches) {
    return data::images::with_pixels(batches, files, resizer);
  };
  if (targets == Targets::Unused) {
    const std::vector<std::string> classes = remembered_classes(model, request);
    if (!classes.empty()) samples.schema = data::CsvSchema{.targets = {{"class", classes}}};
    return samples;
  }

  const Ports outputs = outputs_of(model);
  const std::vector<std::string> classes = classes_to_learn(model, request);
  const int64_t units = units_for(classes, outputs, request);
  const std::string_view mode = takes_class_numbers(model, 0) ? "int" : units == 1 ? "binary" : "categorical";
  samples.y = outputs.specs.unflatten(std::vector{data::Array(class_numbers(*files, classes, folder))});
  samples.decode = [pixels = samples.decode, mode, units](const Dataset& batches) {
    return pixels(batches.map(
        [mode, units](Batch batch) {
          batch.y = batch.y.map([&](const Tensor& y) {
            const std::span numbers = y.data<int32_t>();
            return data::images::encode_labels({numbers.begin(), numbers.end()}, mode, units);
          });
          return batch;
        },
        {.by_sample = true}));
  };
  return samples;
}

void settle_classes(Model& model, const Request& request) {
  remember_classes(model, classes_to_learn(model, request));
  if (request.forget_columns) remember_schema(model, std::nullopt);
}

}  // namespace cornu::cli
