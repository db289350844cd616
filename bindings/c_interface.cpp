#include <cornu/bindings/c_interface.h>
#include <cornu/core/format.h>
#include <cornu/core/ops/creation.h>
#include <cornu/core/storage.h>
#include <cornu/trainer/saving/saving.h>

#include <algorithm>
#include <array>
#include <cstdio>

struct cornu_model {  // NOLINT(readability-identifier-naming)
  cornu::Ref<cornu::Model> model;
};

namespace cornu {
namespace {

constexpr int64_t kPredictedRows = 256;

/// Of a fixed size, since keeping a message must not fail when memory has run out.
thread_local std::array<char, 4096> last_error{};

int guarded(const char* name, FunctionRef<void()> action) noexcept {
  const auto keep = [&](const char* message) {
    std::snprintf(last_error.data(), last_error.size(), "%s: %s", name, message);
  };
  try {
    action();
    return 0;
  } catch (const std::exception& error) {
    keep(error.what());
  } catch (...) {
    keep("an exception that is no std::exception");
  }
  return 1;
}

template <class T>
T* not_null(T* pointer, std::string_view name) {
  if (pointer == nullptr) fail("{} is null", name);
  return pointer;
}

Model& model_of(const cornu_model* handle) { return *not_null(handle, "model")->model; }

DType dtype_from(int32_t code, std::string_view name) {
  switch (code) {
    case CORNU_FLOAT32: return DType::Float32;
    case CORNU_FLOAT64: return DType::Float64;
    case CORNU_INT32: return DType::Int32;
    case CORNU_INT64: return DType::Int64;
    case CORNU_UINT8: return DType::UInt8;
    default: fail("{} has the dtype {}; expected CORNU_FLOAT32 or another of its kind", name, code);
  }
}

Tensor borrowed(const cornu_array* given, std::string_view name) {
  const cornu_array& array = *not_null(given, name);
  if (array.rank < 1 || array.rank > CORNU_MAX_RANK) {
    fail("{} must have a rank from 1 to {}, got {}", name, int{CORNU_MAX_RANK}, array.rank);
  }
  const Ints dims(array.shape, array.shape + array.rank);
  if (std::ranges::min(dims) < 1) fail("the sizes of {} must be positive, got ({})", name, join(dims));
  if (array.data == nullptr) fail("the data of {} is null, or is a Fortran array that is not contiguous", name);
  const TensorSpec spec{dims, dtype_from(array.dtype, name)};
  return Tensor::adopt(Buffer(array.data, spec.bytes()), spec);
}

void predict_into(Model& model, const Tensor& x, const Tensor& y) {
  const Tensors outputs = model.predict(x, {.batch_size = kPredictedRows, .verbose = 0}).flatten();
  if (outputs.size() != 1) fail("expected a model with one output, got {}", outputs.size());
  const Tensor& output = outputs[0];
  const bool converts = output.dtype() == y.dtype() || (is_floating(output.dtype()) && is_floating(y.dtype()));
  if (!converts || output.shape() != y.shape()) fail("the output is {}, but y is {}", output.spec(), y.spec());
  copy_at(nullptr, ops::cast(output, y.dtype()).buffer(), y.buffer());
}

Model& trainable_model(const cornu_model* handle) {
  Model& model = model_of(handle);
  if (!model.compiled() && restore_failure(model).empty()) {
    fail<StateError>("the archive has no optimizer or loss; compile the model before saving it");
  }
  return model;
}

}  // namespace
}  // namespace cornu

using namespace cornu;

int cornu_load(const char* path, cornu_model** model) {
  return guarded("cornu_load", [&] {
    *not_null(model, "model") = nullptr;
    *model = new cornu_model{load_model(not_null(path, "path"))};
  });
}

void cornu_free(cornu_model* model) { delete model; }

int cornu_predict(cornu_model* model, const cornu_array* x, const cornu_array* y) {
  return guarded("cornu_predict", [&] { predict_into(model_of(model), borrowed(x, "x"), borrowed(y, "y")); });
}

int cornu_train_on_batch(cornu_model* model, const cornu_array* x, const cornu_array* y, double* loss) {
  return guarded("cornu_train_on_batch", [&] {
    const Logs logs = trainable_model(model).train_on_batch(borrowed(x, "x"), borrowed(y, "y"));
    if (loss != nullptr) *loss = logs["loss"];
  });
}

int cornu_fit(cornu_model* model, const cornu_array* x, const cornu_array* y, int64_t batch_size, int64_t epochs,
              double* losses) {
  return guarded("cornu_fit", [&] {
    const History history = trainable_model(model).fit(borrowed(x, "x"), borrowed(y, "y"),
                                                       {.batch_size = batch_size, .epochs = epochs, .verbose = 0});
    if (losses != nullptr && epochs > 0) std::ranges::copy(history["loss"], losses);
  });
}

int cornu_save(const cornu_model* model, const char* path) {
  return guarded("cornu_save", [&] { model_of(model).save(not_null(path, "path")); });
}

const char* cornu_last_error() { return last_error.data(); }
