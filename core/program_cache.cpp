#include <cornu/core/fork.h>
#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/core/program.h>

#include <algorithm>
#include <mutex>
#include <utility>

namespace cornu {

struct ProgramCache::State {
  static constexpr size_t kCapacity = 32;

  std::string name;
  /// Held while tracing too: a first trace may build layers, which two threads must not do at once.
  std::recursive_mutex mutex;
  /// The most recently used first.
  std::vector<std::shared_ptr<const Program>> programs;
  bool warned = false;
};

ProgramCache::ProgramCache(std::string name) : state_(std::make_unique<State>()) { state_->name = std::move(name); }
ProgramCache::~ProgramCache() = default;
ProgramCache::ProgramCache(ProgramCache&&) noexcept = default;
ProgramCache& ProgramCache::operator=(ProgramCache&&) noexcept = default;

std::shared_ptr<const Program> ProgramCache::get(Mode mode, const SpecTree& inputs, TreeFunction function,
                                                 const ProgramOptions& options) {
  if (!state_) fail<StateError>("this model or function was moved from");
  const Lock lock(state_->mutex);
  auto& programs = state_->programs;
  const auto found = std::ranges::find_if(programs, [&](const auto& program) {
    return program->mode() == mode && program->inputs() == inputs && program->options() == options &&
           program->is_current();
  });
  if (found != programs.end()) {
    std::rotate(programs.begin(), found, found + 1);
    return programs.front();
  }

  auto program = std::make_shared<const Program>(mode, inputs, function, options);
  programs.insert(programs.begin(), program);
  if (programs.size() > State::kCapacity) {
    programs.pop_back();
    if (!std::exchange(state_->warned, true)) {
      write_log(LogLevel::Warning,
                strformat("{} has been compiled more than {} times, last for {}. Each new shape is compiled anew: "
                          "pad the data to a few shapes.",
                          state_->name, State::kCapacity, inputs));
    }
  }
  return program;
}

void ProgramCache::clear() {
  if (!state_) return;
  const Lock lock(state_->mutex);
  state_->programs.clear();
}

}  // namespace cornu
