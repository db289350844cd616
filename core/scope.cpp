#include <cornu/core/lasting.h>
#include <cornu/core/scope.h>
#include <cornu/core/thread_state.h>

#include <utility>

namespace cornu {
namespace {

struct ScopePath {
  std::string text;
};

std::string& scope_path() { return lasting_for_thread<ScopePath>().text; }

}  // namespace

ThreadState& thread_state() {
  static thread_local ThreadState state;
  return state;
}

bool is_tracing() { return thread_state().trace != nullptr; }

struct OutsideTrace::Saved {
  ThreadState state;
};

OutsideTrace::OutsideTrace() : saved_(std::make_unique<Saved>()) { saved_->state = std::exchange(thread_state(), {}); }

OutsideTrace::~OutsideTrace() { thread_state() = saved_->state; }

NameScope::NameScope(std::string_view name) : outer_(scope_path()) {
  scope_path().append(outer_.empty() ? "" : "/").append(name);
}

NameScope::NameScope(std::string path, int /*overload*/) : outer_(std::exchange(scope_path(), std::move(path))) {}

NameScope::~NameScope() { scope_path() = std::move(outer_); }

const std::string& NameScope::path() { return scope_path(); }

}  // namespace cornu
