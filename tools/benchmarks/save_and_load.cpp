// Measures how the time and the memory of saving and loading grow with the layers and with the bytes.

#include <cornu/core/format.h>
#include <cornu/layers/core/dense.h>
#include <cornu/trainer/models/functional.h>
#include <cornu/trainer/saving/saving.h>

#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>

namespace cornu::benchmarks {
namespace {

/// A chain of square Dense layers.
struct Chain {
  int64_t layers;
  int64_t units;
};

Ref<Model> make_chain(const Chain& chain) {
  const UninitializedWeights uninitialized;
  const Tensor input = Input({chain.units});
  Tensor x = input;
  for (int64_t i = 0; i < chain.layers; ++i) x = layers::Dense(chain.units)(x);
  Ref<Model> model = Functional(input, x);
  // So that every page is resident.
  for (const Variable& weight : model->weights())
    std::memset(weight.mutable_buffer().data(), 1, weight.mutable_buffer().size());
  return model;
}

double peak_resident_megabytes() {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return kibibytes * 1024 / 1e6;
}

/// Prints the best of three runs, and the whole process's peak during them.
void measure(const Chain& chain, std::string_view call, FunctionRef<void()> action) {
  malloc_trim(0);
  if (!(std::ofstream("/proc/self/clear_refs") << "5" << std::flush)) fail("can't reset the peak of resident memory");
  double wall = 1e9;
  double processor = 1e9;
  for (int run = 0; run < 3; ++run) {
    const auto start = std::chrono::steady_clock::now();
    const std::clock_t ticks = std::clock();
    action();
    processor = std::min(processor, static_cast<double>(std::clock() - ticks) / CLOCKS_PER_SEC);
    wall = std::min(wall, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  const double megabytes = static_cast<double>(chain.layers * (chain.units + 1) * chain.units * 4) / 1e6;
  std::puts(strformat("{:6} {:10.1f} {:14} {:8.3f} {:8.3f} {:8.0f}", chain.layers, megabytes, call, wall, processor,
                      peak_resident_megabytes())
                .c_str());
}

void measure_chain(const Chain& chain, const std::string& folder) {
  const std::string archive = folder + "/save_and_load.keras";
  const std::string weights = folder + "/save_and_load.weights.h5";
  {
    const Ref<Model> model = make_chain(chain);
    measure(chain, "save_weights", [&] { model->save_weights(weights); });
    measure(chain, "load_weights", [&] { model->load_weights(weights); });
    std::filesystem::remove(weights);
    measure(chain, "save", [&] { model->save(archive); });
  }
  measure(chain, "load_model", [&] { load_model(archive); });
  std::filesystem::remove(archive);
}

}  // namespace
}  // namespace cornu::benchmarks

int main(int count, char** words) {
  if (count != 4) {
    std::fputs("Usage: save_and_load FOLDER LAYERS UNITS\nThe folder needs room for twice the weights.\n", stderr);
    return 2;
  }
  try {
    std::puts("layers weights_MB call             wall_s    cpu_s  peak_MB");
    cornu::benchmarks::measure_chain({std::stoll(words[2]), std::stoll(words[3])}, words[1]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "save_and_load: %s\n", error.what());
    return 1;
  }
  return 0;
}
