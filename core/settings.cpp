#include <cornu/core/backend.h>
#include <cornu/core/cores.h>
#include <cornu/core/environment.h>
#include <cornu/core/fork.h>
#include <cornu/core/format.h>
#include <cornu/core/module.h>
#include <cornu/core/placement.h>
#include <cornu/core/settings.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <mutex>
#include <optional>

namespace cornu {
namespace {

// Constant-initialised and never destroyed, so that a model in a static variable can use them at any time.
std::atomic<const Backend*> chosen_backend = nullptr;
std::atomic<int> chosen_mode = -1;
std::atomic<int> chosen_threads = 0;
std::atomic<int> chosen_tf32 = -1;
std::atomic<Placement> chosen_placement = Placement();
/// Whether the backend is a GPU that the user left to the placement.
std::atomic<bool> is_placed = false;
std::mutex cache_mutex;
std::string* chosen_cache = nullptr;

const Backend& placed_gpu() {
  const int rank = placement().local_rank;
  return rank == 0 ? find_backend("cuda") : find_backend(strformat("cuda:{}", rank % std::max(count_gpus(), 1)));
}

const Backend& select_backend(std::string_view name) {
  const Backend* backend = nullptr;
  try {
    backend = name == "auto" || name == "cuda" ? &placed_gpu() : &find_backend(name);
  } catch (const BackendError&) {
    if (name != "auto") throw;
    backend = &find_backend("cpu");
  }
  is_placed = backend->device() != nullptr && name.find(':') == std::string_view::npos;
  return *backend;
}

}  // namespace

int parse_thread_count(std::string_view text) {
  int count = 0;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), count);
  if (problem != std::errc() || end != text.end() || count < 1 || count > kMostThreads) {
    fail("expected a thread count from 1 to {}, got \"{}\"", kMostThreads, text);
  }
  return count;
}

std::string_view to_string(Mode mode) {
  switch (mode) {
    case Mode::Eager: return "eager";
    case Mode::Graph: return "graph";
    default: return "jit";
  }
}

Mode parse_mode(std::string_view name) {
  for (const Mode mode : {Mode::Eager, Mode::Graph, Mode::Jit}) {
    if (name == to_string(mode)) return mode;
  }
  fail("unknown mode \"{}\"; expected eager, graph or jit", name);
}

Mode default_mode() {
  if (const int mode = chosen_mode.load(); mode >= 0) return static_cast<Mode>(mode);
  static const std::optional<Mode> given = from_environment("CORNU_MODE", [](std::string_view name) {
    return name.empty() ? std::nullopt : std::optional(parse_mode(name));
  });
  if (given) return *given;
  return current_backend().why_no_jit().empty() ? Mode::Jit : Mode::Graph;
}

void set_default_mode(Mode mode) { chosen_mode = static_cast<int>(mode); }

const Backend& current_backend() {
  const Backend* backend = chosen_backend.load(std::memory_order_acquire);
  if (backend != nullptr) return *backend;
  const Backend* given = from_environment(
      "CORNU_BACKEND", [](std::string_view name) { return &select_backend(name.empty() ? "cpu" : name); });
  return chosen_backend.compare_exchange_strong(backend, given) ? *given : *backend;
}

const Backend* started_backend() { return chosen_backend.load(std::memory_order_acquire); }

std::string backend_name() { return current_backend().name(); }

void set_backend(std::string_view name) { chosen_backend = &select_backend(name); }

int thread_count() {
  if (const int count = chosen_threads.load(); count > 0) return count;
  static const int given = from_environment(
      "CORNU_THREADS", [](std::string_view text) { return text.empty() ? 0 : parse_thread_count(text); });
  static const int cores = usable_cores();
  return given > 0 ? given : std::max(1, cores / placement().neighbours);
}

Placement placement() { return chosen_placement; }

void set_placement(const Placement& placement) {
  chosen_placement = placement;
  if (is_placed) set_backend("cuda");
}

void set_thread_count(int count) { chosen_threads = parse_thread_count(std::to_string(count)); }

bool tf32_allowed() {
  if (const int allowed = chosen_tf32.load(); allowed >= 0) return allowed != 0;
  static const bool given = from_environment("CORNU_TF32", [](std::string_view text) {
    if (!text.empty() && text != "0" && text != "1") fail("expected 0 or 1, got \"{}\"", text);
    return text == "1";
  });
  return given;
}

void set_tf32_allowed(bool allowed) { chosen_tf32 = allowed ? 1 : 0; }

std::string cache_directory() {
  const Lock lock(cache_mutex);
  if (chosen_cache != nullptr) return *chosen_cache;
  if (const char* given = std::getenv("CORNU_CACHE_DIR")) return given;
  if (const auto folder = environment("XDG_CACHE_HOME"); !folder.empty()) return strformat("{}/cornu", folder);
  if (const auto home = environment("HOME"); !home.empty()) return strformat("{}/.cache/cornu", home);
  return {};
}

void set_cache_directory(std::string path) {
  const Lock lock(cache_mutex);
  if (chosen_cache == nullptr) chosen_cache = new std::string;
  *chosen_cache = std::move(path);
}

std::string_view version() { return CORNU_VERSION; }

}  // namespace cornu
