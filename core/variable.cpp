#include <cornu/core/backend.h>
#include <cornu/core/flag.h>
#include <cornu/core/format.h>
#include <cornu/core/primitives/build.h>
#include <cornu/core/storage.h>
#include <cornu/core/tape.h>
#include <cornu/core/tensor_impl.h>
#include <cornu/core/thread_state.h>
#include <cornu/core/trace.h>
#include <cornu/core/variable.h>

#include <sys/mman.h>

#include <cstring>
#include <unordered_map>

namespace cornu {

struct Variable::State {
  State(TensorSpec its_spec, VariableOptions its_options, Buffer memory)
      : spec(std::move(its_spec)),
        options(std::move(its_options)),
        trainable(options.trainable),
        storage(std::move(memory)) {}

  TensorSpec spec;
  VariableOptions options;
  Flag trainable;
  mutable Storage storage;
};

struct Transaction::Writes {
  Writes* outer = nullptr;
  std::unordered_map<const void*, std::pair<Variable, Tensor>> pending;
};

namespace {

/// A large one takes no memory until it is written, which spares slots that are only saved and weights that are loaded.
Buffer zeroed_buffer(size_t size) {
  constexpr size_t kLarge = size_t{4} << 20U;
  void* pages =
      size < kLarge ? MAP_FAILED : mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages != MAP_FAILED) {
    madvise(pages, size, MADV_HUGEPAGE);
    return {pages, size, std::shared_ptr<void>(pages, [size](void* start) { munmap(start, size); })};
  }
  Buffer buffer = Buffer::allocate(size);
  std::memset(buffer.data(), 0, size);
  return buffer;
}

/// Undefined unless a transaction holds one back.
Tensor pending_value(const Variable& variable) {
  for (const Transaction::Writes* writes = thread_state().writes; writes != nullptr; writes = writes->outer) {
    const auto pending = writes->pending.find(variable.id());
    if (pending != writes->pending.end()) return detached(pending->second.second);
  }
  return {};
}

void copy_value(const Device* place, const Buffer& from, const Buffer& to) {
  constexpr size_t kLeastToShare = size_t{64} << 10U;
  const Backend* backend = place == nullptr && to.size() >= kLeastToShare ? started_backend() : nullptr;
  backend != nullptr ? backend->copy_on_host(from, to) : copy_at(place, from, to);
}

Tensor read_eagerly(const Variable& variable) {
  if (Tensor pending = pending_value(variable); pending.defined()) return pending;
  const Device* place = current_backend().device();
  Buffer copy = allocate_at(place, variable.spec().bytes());
  copy_value(place, variable.storage().read(place), copy);
  return adopt_at(place, std::move(copy), variable.spec());
}

void write_eagerly(const Variable& variable, const Tensor& value) {
  require_values(value);
  if (Transaction::Writes* writes = thread_state().writes) {
    writes->pending.insert_or_assign(variable.id(), std::pair(variable, value));
    return;
  }
  Storage* computed = value.impl().storage.get();
  const Device* place = computed != nullptr ? current_backend().device() : nullptr;
  const Buffer& bytes = computed != nullptr ? computed->read(place) : value.buffer();
  copy_value(place, bytes, variable.storage().overwrite(place));
}

Tensor in_type_of(const Variable& variable, const Tensor& value) {
  return value.is_literal() ? literal_as(value, variable.dtype()) : prim::cast(value, variable.dtype());
}

}  // namespace

Tensor borrowed_value(const Variable& variable) {
  const Tensor pending = pending_value(variable);
  return pending.defined() ? pending : Tensor::adopt(variable.buffer(), variable.spec());
}

Variable::Variable(const Tensor& initial, VariableOptions options) {
  if (initial.defined() && !initial.is_concrete()) {
    fail<StateError>("variable \"{}\": its initial value is {}; compute it under OutsideTrace", options.name, initial);
  }
  state_ = std::make_shared<const State>(initial.spec(), std::move(options), Buffer::allocate(initial.spec().bytes()));
  copy_at(nullptr, initial.buffer(), mutable_buffer());
}

Variable Variable::zeros(const TensorSpec& spec, VariableOptions options) {
  Variable variable;
  variable.state_ = std::make_shared<const State>(spec, std::move(options), zeroed_buffer(spec.bytes()));
  return variable;
}

const Variable::State& Variable::state() const {
  if (!state_) fail<StateError>("the variable does not exist; a layer makes its weights when it is built");
  return *state_;
}

const TensorSpec& Variable::spec() const { return state().spec; }
const std::string& Variable::name() const { return state().options.name; }
bool Variable::trainable() const { return state().trainable.get(); }
void Variable::set_trainable(bool trainable) const { state().trainable.set(trainable); }
const std::function<Tensor(const Tensor&)>& Variable::regularizer() const { return state().options.regularizer; }
const std::function<Tensor(const Tensor&)>& Variable::constraint() const { return state().options.constraint; }
const Buffer& Variable::mutable_buffer() const { return storage().write(nullptr); }
const Buffer& Variable::buffer() const { return storage().read(nullptr); }
Storage& Variable::storage() const { return state().storage; }

Tensor Variable::value() const {
  const bool casts = state().options.autocast && dtype() == DType::Float32;
  return casts ? prim::cast(stored_value(), thread_state().autocast) : stored_value();
}

Tensor Variable::stored_value() const {
  Trace* trace = thread_state().trace;
  Tensor result = trace != nullptr ? trace->read(*this) : read_eagerly(*this);
  Tape::on_read(*this, result);
  return result;
}

void Variable::assign(const Tensor& value) const {
  if (value.shape() != shape()) {
    fail("variable \"{}\" has shape {}, and can't take a value of shape {}", name(), shape(), value.shape());
  }
  if (Trace* trace = thread_state().trace) {
    trace->write(*this, in_type_of(*this, value));
  } else {
    write_eagerly(*this, in_type_of(*this, value));
  }
}

void Variable::assign_add(const Tensor& delta) const { assign(prim::add(stored_value(), in_type_of(*this, delta))); }

void Variable::assign_sub(const Tensor& delta) const { assign(prim::sub(stored_value(), in_type_of(*this, delta))); }

AutocastScope::AutocastScope(DType dtype) : before_(std::exchange(thread_state().autocast, dtype)) {}

AutocastScope::~AutocastScope() { thread_state().autocast = before_; }

Transaction::Transaction() : writes_(std::make_unique<Writes>()) {
  writes_->outer = std::exchange(thread_state().writes, writes_.get());
}

Transaction::~Transaction() {
  if (writes_) thread_state().writes = writes_->outer;
}

void Transaction::commit() {
  if (!writes_ || thread_state().writes != writes_.get()) {
    fail<StateError>("only this thread's innermost open transaction can be committed");
  }
  const std::unique_ptr<Writes> writes = std::move(writes_);
  thread_state().writes = writes->outer;
  for (const auto& [id, write] : writes->pending) write_eagerly(write.first, write.second);
}

}  // namespace cornu
