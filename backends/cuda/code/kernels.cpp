#include <cornu/backends/cuda/code/kernels.h>
#include <cornu/backends/cuda/code/prelude.h>
#include <cornu/backends/cuda/libraries/driver.h>
#include <cornu/core/code_cache.h>
#include <cornu/core/format.h>

#include <algorithm>
#include <bit>
#include <set>

namespace cornu::cuda {
namespace {

/// A kernel takes as many registers as its greediest piece, and compiles all of them.
constexpr size_t kMostKinds = 8;
constexpr int64_t kMostBlocks = std::numeric_limits<int32_t>::max();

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
        text += strformat("\nHELPER void piece_{}(const long long* a, unsigned block) {{\n{}}}\n", function->second,
                          function->first);
      }
      calls += source.merged ? strformat("if ((found & 0xffff) == {}) piece_{}(own, block);\n", kind, function->second)
                             : strformat("piece_{}(a.v + 1, blockIdx.x);\n", function->second);
    }
    constexpr std::string_view kLookUp = R"(const long long found = find_piece(a.v, blockIdx.x);
const long long* own = a.v + (found >> 16 & 0xffff);
const unsigned block = blockIdx.x - (unsigned)(found >> 32);
)";
    text += strformat(
        "\nextern \"C\" __global__ void __launch_bounds__({}) {}(const __grid_constant__ Arguments<{}> a) {{\n"
        "if (is_closed(a.v[0])) return;\n{}{}}}\n",
        kBlockThreads, kernel_name(index), source.argument_count, source.merged ? kLookUp : "", calls);
  }
  return text;
}

}  // namespace

Launch::Launch(std::span<const Piece> pieces, Argument gate) : arguments{gate} {
  source.merged = pieces.size() > 1;
  if (source.merged) {
    arguments.push_back({.offset = std::ssize(pieces)});
    arguments.resize(2 + pieces.size());
  }
  for (size_t i = 0; i < pieces.size(); ++i) {
    const Piece& piece = pieces[i];
    const int64_t kind = std::ranges::find(source.kinds, piece.code) - source.kinds.begin();
    if (kind == std::ssize(source.kinds)) source.kinds.push_back(piece.code);
    if (source.merged) arguments[2 + i].offset = (blocks << 32U) | (std::ssize(arguments) << 16U) | kind;
    arguments.insert(arguments.end(), piece.arguments.begin(), piece.arguments.end());
    blocks += piece.blocks;
  }
  if (blocks > kMostBlocks) fail<BackendError>("a kernel would need {} blocks, more than a GPU can launch", blocks);
  if (source.merged) arguments.resize(std::bit_ceil(arguments.size()));
  source.argument_count = arguments.size();
}

bool Launch::has_room(std::span<const Piece> pieces, const Piece& another) {
  std::set<std::string_view> kinds{another.code};
  size_t words = 3 + another.arguments.size();
  int64_t all_blocks = another.blocks;
  for (const Piece& piece : pieces) {
    kinds.insert(piece.code);
    words += 1 + piece.arguments.size();
    all_blocks += piece.blocks;
  }
  return kinds.size() <= kMostKinds && words <= kMostArguments && all_blocks <= kMostBlocks;
}

std::vector<CUfunction> Kernels::load(std::span<const KernelSource> sources) {
  const std::scoped_lock lock(mutex_);
  std::vector<const KernelSource*> missing;
  for (const KernelSource& source : sources) {
    CUfunction& function = loaded_[source];
    const auto is_same = [&](const KernelSource* other) { return *other == source; };
    if (function == nullptr && std::ranges::none_of(missing, is_same)) missing.push_back(&source);
  }
  if (!missing.empty()) {
    const std::string text = module_source(missing);
    const std::string image = cached_code(strformat("{}\n{}\n{}", card_, compiler_.identity(), text),
                                          [&] { return compiler_.compile(text); });
    CUmodule module = nullptr;
    driver().load_module(&module, image.c_str());
    for (size_t i = 0; i < missing.size(); ++i) {
      driver().find_function(&loaded_[*missing[i]], module, kernel_name(i).c_str());
    }
  }
  std::vector<CUfunction> functions;
  for (const KernelSource& source : sources) functions.push_back(loaded_[source]);
  return functions;
}

}  // namespace cornu::cuda
