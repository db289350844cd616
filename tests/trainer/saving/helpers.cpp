#include "tests/trainer/saving/helpers.h"

#include <cornu/core/io/zip.h>
#include <cornu/layers/core/dense.h>
#include <cornu/trainer/models/sequential.h>

namespace cornu::testing {

std::string sample(const std::string& name) { return "trainer/saving/archives/" + name; }

std::string content_of(const std::string& path) {
  const io::InputFile file(path);
  return file.head(file.size());
}

Ref<Model> small_model() {
  return Sequential{Input({4}, {.name = "x"}), layers::Dense(3, {.activation = "tanh", .name = "first"}),
                    layers::Dense(2, {.name = "second"})};
}

Ref<Model> trained_small_model() {
  Ref<Model> model = small_model();
  model->compile({.optimizer = "adam", .loss = "mse", .metrics = {"mae"}});
  model->train_on_batch(small_x(), small_y());
  return model;
}

Tensor small_x() { return random_tensor({8, 4}, 1); }
Tensor small_y() { return random_tensor({8, 2}, 2); }

::testing::AssertionResult same_values(const Variables& actual, const Tensors& expected) {
  if (actual.size() != expected.size()) {
    return ::testing::AssertionFailure() << actual.size() << " variables, expected " << expected.size();
  }
  for (size_t i = 0; i < actual.size(); ++i) {
    if (auto same = same_bits(actual[i], expected[i]); !same) return same << " in " << actual[i].name();
  }
  return ::testing::AssertionSuccess();
}

Tensors values_of(const Variables& variables) { return {variables.begin(), variables.end()}; }

Members::Members(const std::string& path) {
  const io::ZipReader archive{io::InputFile(path)};
  for (const std::string& member : archive.members()) emplace(member, archive.text(member));
}

void Members::replace(const std::string& member, const std::string& from, const std::string& to) {
  std::string& text = at(member);
  ASSERT_NE(text.find(from), std::string::npos) << from << " is not in " << text;
  text.replace(text.find(from), from.size(), to);
}

void Members::save(const std::string& path) const {
  io::ZipWriter archive;
  for (const auto& [member, content] : *this) archive.add(member, content);
  archive.save(path);
}

}  // namespace cornu::testing
