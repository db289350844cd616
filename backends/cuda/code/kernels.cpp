#include <cornu/backends/cuda/code/kernels.h>
#include <cornu/backends/cuda/code/prelude.h>
#include <cornu/backends/cuda/libraries/driver.h>
#include <cornu/core/code_cache.h>
#include <cornu/core/format.h>
#include <cornu/core/settings.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <future>
#include <set>

namespace cornu::cuda {
namespace {

constexpr int64_t kMostBlocks = std::numeric_limits<int32_t>::max();
/// NVRTC takes one core for a module, so a module ends once it has this much code.
constexpr size_t kModuleBytes = 16384;

std::string kernel_name(size_t index) { return strformat("cornu_kernel_{}", index); }

std::string module_source(std::span<const KernelSource* const> sources) {
  std::string text(kPrelude);
  std::map<std::string_view, size_t> functions;
  for (size_t index = 0; index < sources.size(); ++index) {
    const KernelSource& source = *sources[index];
    std::string calls;
    for (size_t kind = 0; kind < source.kinds.size(); ++kind) {
      const auto [function, is_new] = functions.try_emplace(source.kinds[kind], functions.size());
      if (is_new) {
        text += strformat("\nHELPER void piece_{}({}) {{\n{}}}\n", function->second, kPieceParameters, function->first);
      }
      calls += source.merged
                   ? strformat("if ((found & 0xffff) == {}) piece_{}(own, block, 0, 0);\n", kind, function->second)
                   : strformat("piece_{}(a.v, blockIdx.x, 0, 0);\n", function->second);
    }
    constexpr std::string_view kLookUp = R"(const long long found = find_piece(a.v, blockIdx.x);
const long long* own = a.v + (found >> 16 & 0xffff);
const unsigned block = blockIdx.x - (unsigned)(found >> 32);
)";
    text += strformat(
        "\nextern \"C\" __global__ void __launch_bounds__({}) {}(const __grid_constant__ Arguments<{}> a) {{\n"
        "{}await_last_kernel();\n{}}}\n",
        kBlockThreads, kernel_name(index), source.argument_count, source.merged ? kLookUp : "", calls);
  }
  return text;
}

using Sources = std::vector<const KernelSource*>;

std::vector<Sources> split_into_modules(const Sources& sources) {
  std::vector<Sources> modules;
  size_t bytes = kModuleBytes;
  for (const KernelSource* source : sources) {
    if (bytes >= kModuleBytes) {
      modules.emplace_back();
      bytes = 0;
    }
    modules.back().push_back(source);
    for (const std::string& kind : source->kinds) bytes += kind.size();
  }
  return modules;
}

}  // namespace

Launch::Launch(std::span<const Piece> pieces) {
  source.merged = pieces.size() > 1;
  if (source.merged) {
    arguments.push_back({.offset = std::ssize(pieces)});
    arguments.resize(1 + pieces.size());
  }
  for (size_t i = 0; i < pieces.size(); ++i) {
    const Piece& piece = pieces[i];
    const int64_t kind = std::ranges::find(source.kinds, piece.code) - source.kinds.begin();
    if (kind == std::ssize(source.kinds)) source.kinds.push_back(piece.code);
    if (source.merged) arguments[1 + i].offset = (blocks << 32U) | (std::ssize(arguments) << 16U) | kind;
    arguments.insert(arguments.end(), piece.arguments.begin(), piece.arguments.end());
    blocks += piece.blocks();
  }
  if (blocks > kMostBlocks) fail<BackendError>("a kernel would need {} blocks, more than a GPU can launch", blocks);
  if (source.merged) arguments.resize(std::bit_ceil(arguments.size()));
  source.argument_count = arguments.size();
}

std::vector<CUfunction> Kernels::load(std::span<const KernelSource> sources) {
  const std::scoped_lock lock(mutex_);
  Sources missing;
  std::set<const CUfunction*> asked;
  for (const KernelSource& source : sources) {
    const CUfunction& function = loaded_[source];
    if (function == nullptr && asked.insert(&function).second) missing.push_back(&source);
  }
  const std::vector<Sources> modules = split_into_modules(missing);
  std::vector<std::string> images(modules.size());
  std::atomic<size_t> next = 0;
  const auto compile_some = [&] {
    for (size_t i = next++; i < modules.size(); i = next++) {
      const std::string text = module_source(modules[i]);
      images[i] = cached_code(strformat("{}\n{}\n{}", card_, compiler_.identity(), text),
                              [&] { return compiler_.compile(text); });
    }
  };
  std::vector<std::future<void>> helpers;
  while (std::ssize(helpers) + 1 < std::min<int64_t>(std::ssize(modules), thread_count())) {
    helpers.push_back(std::async(std::launch::async, compile_some));
  }
  compile_some();
  for (std::future<void>& helper : helpers) helper.get();

  for (size_t m = 0; m < modules.size(); ++m) {
    CUmodule module = nullptr;
    driver().load_module(&module, images[m].c_str());
    for (size_t i = 0; i < modules[m].size(); ++i) {
      driver().find_function(&loaded_[*modules[m][i]], module, kernel_name(i).c_str());
    }
  }
  std::vector<CUfunction> functions;
  for (const KernelSource& source : sources) functions.push_back(loaded_[source]);
  return functions;
}

}  // namespace cornu::cuda
