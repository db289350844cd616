#include <cornu/backends/cpu/llvm/lanes.h>
#include <cornu/backends/cpu/llvm/nest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace cornu::cpu::llvm {
namespace {

using kernel::Instruction;
using Kind = Instruction::Kind;
using Values = std::vector<Value>;

class NestEmitter {
 public:
  NestEmitter(LLVMModuleRef module, const kernel::LoopNest& nest, const std::string& name, int vector_bytes)
      : nest_(nest),
        body_(nest.body),
        levels_(kernel::loop_levels(nest)),
        inner_(static_cast<int>(nest.loops.size()) - 1),
        context_(LLVMGetModuleContext(module)),
        builder_(LLVMCreateBuilderInContext(context_), LLVMDisposeBuilder),
        scalar_(module, builder_.get(), 1),
        width_(choose_width(vector_bytes)),
        scalars_(body_.size()) {
    LLVMTypeRef count = scalar_.type(DType::Int64);
    std::array parameters{LLVMPointerTypeInContext(context_, 0), count, count};
    function_ = LLVMAddFunction(module, name.c_str(),
                                LLVMFunctionType(LLVMVoidTypeInContext(context_), parameters.data(), 3, 0));
    const unsigned nounwind = LLVMGetEnumAttributeKindForName("nounwind", std::strlen("nounwind"));
    LLVMAddAttributeAtIndex(function_, LLVMAttributeFunctionIndex, LLVMCreateEnumAttribute(context_, nounwind, 0));
  }

  void emit() {
    LLVMPositionBuilderAtEnd(builder(), LLVMAppendBasicBlockInContext(context_, function_, ""));
    LLVMTypeRef pointer = LLVMPointerTypeInContext(context_, 0);
    Values places(body_.size());
    for (size_t i = 0; i < body_.size(); ++i) {
      if (body_[i].kind == Kind::Index) {
        places[i] = advanced(i, scalar_.offset(body_[i].layout.offset), 0, LLVMGetParam(function_, 1));
      } else if (body_[i].operand >= 0) {
        Value slot = scalar_.offset(body_[i].operand);
        places[i] = LLVMBuildLoad2(builder(), pointer,
                                   LLVMBuildGEP2(builder(), pointer, LLVMGetParam(function_, 0), &slot, 1, ""), "");
      }
    }
    emit_inside(-1, places);
    LLVMBuildRetVoid(builder());
  }

 private:
  LLVMBuilderRef builder() const { return builder_.get(); }
  Value length(int loop) const { return loop == 0 ? LLVMGetParam(function_, 2) : scalar_.offset(nest_.loops[loop]); }
  bool varies(size_t i) const { return levels_[i] == inner_; }
  /// Whether the innermost loop adds to one element.
  bool sums_across(size_t i) const { return body_[i].kind == Kind::Accumulate && body_[i].stride(inner_) == 0; }
  /// Whether every pass of the innermost loop adds to the same row, as with the statistics of each channel.
  bool sums_down(size_t i) const {
    return inner_ > 0 && body_[i].kind == Kind::Accumulate && body_[i].stride(inner_) == 1 &&
           body_[i].stride(inner_ - 1) == 0;
  }
  bool any(bool (NestEmitter::*test)(size_t) const) const {
    for (size_t i = 0; i < body_.size(); ++i) {
      if ((this->*test)(i)) return true;
    }
    return false;
  }

  /// Two vectors at a time if the body is short, which halves the loop's own cost and overlaps its sums.
  unsigned choose_width(int vector_bytes) const {
    int work = 0;
    for (size_t i = 0; i < body_.size(); ++i) {
      const Instruction& instruction = body_[i];
      if (!varies(i)) continue;
      if (calls_library(instruction.op, instruction.dtype)) return 1;  // That takes one number at a time anyway.
      const bool strided =
          instruction.operand >= 0 && instruction.stride(inner_) != 1 && instruction.stride(inner_) != 0;
      work += strided ? 16 : 1;
    }
    const int64_t lanes = int64_t{vector_bytes} / 4 * (work <= 16 ? 2 : 1);
    return static_cast<unsigned>(std::bit_floor(static_cast<uint64_t>(std::min(lanes, nest_.loops.back()))));
  }

  /// The instruction's address, or its index, `steps` further along a loop.
  Value advanced(size_t i, Value place, int loop, Value steps) const {
    if (place == nullptr || body_[i].stride(loop) == 0) return place;
    Value distance = LLVMBuildNSWMul(builder(), steps, scalar_.offset(body_[i].stride(loop)), "");
    return body_[i].kind == Kind::Index ? LLVMBuildAdd(builder(), place, distance, "")
                                        : scalar_.element_address(body_[i].dtype, place, distance);
  }
  Values advanced(Values places, int loop, Value steps) const {
    for (size_t i = 0; i < places.size(); ++i) places[i] = advanced(i, places[i], loop, steps);
    return places;
  }

  /// for (at = begin; at < end; at += step) body(at). The body may replace the non-null `carried` values, and after the
  /// loop they are the last ones.
  void emit_loop(Value begin, Value end, int64_t step, Values& carried, FunctionRef<void(Value)> body) {
    LLVMBasicBlockRef before = LLVMGetInsertBlock(builder());
    LLVMBasicBlockRef top = LLVMAppendBasicBlockInContext(context_, function_, "");
    LLVMBasicBlockRef after = LLVMCreateBasicBlockInContext(context_, "");
    LLVMBuildCondBr(builder(), LLVMBuildICmp(builder(), LLVMIntSLT, begin, end, ""), top, after);

    const auto merge = [&](Value value, LLVMBasicBlockRef from, Value phi = nullptr) {
      if (phi == nullptr) phi = LLVMBuildPhi(builder(), LLVMTypeOf(value), "");
      LLVMAddIncoming(phi, &value, &from, 1);
      return phi;
    };
    LLVMPositionBuilderAtEnd(builder(), top);
    const Values initial = carried;
    Value at = merge(begin, before);
    for (Value& value : carried) value = value == nullptr ? nullptr : merge(value, before);
    const Values entering = carried;
    body(at);

    LLVMBasicBlockRef bottom = LLVMGetInsertBlock(builder());
    Value next = LLVMBuildNSWAdd(builder(), at, scalar_.offset(step), "");
    merge(next, bottom, at);
    LLVMBuildCondBr(builder(), LLVMBuildICmp(builder(), LLVMIntSLT, next, end, ""), top, after);
    LLVMAppendExistingBasicBlock(function_, after);
    LLVMPositionBuilderAtEnd(builder(), after);
    for (size_t i = 0; i < carried.size(); ++i) {
      if (carried[i] == nullptr) continue;
      merge(carried[i], bottom, entering[i]);
      carried[i] = merge(carried[i], bottom, merge(initial[i], before));
    }
  }

  Value value_of(size_t i, const Lanes& lanes, const Values& values, Value place) const {
    const Instruction& instruction = body_[i];
    if (instruction.kind == Kind::Constant) return lanes.constant(instruction.dtype, instruction.bits);
    if (instruction.kind == Kind::Index) return lanes.count_up(instruction.dtype, place, instruction.stride(inner_));
    if (instruction.kind == Kind::Load) return lanes.load(instruction.dtype, place, instruction.stride(inner_));
    Values arguments;
    for (const int argument : instruction.arguments) arguments.push_back(values[argument]);
    return lanes.compute(instruction.op, body_[instruction.arguments.back()].dtype, instruction.dtype, arguments);
  }

  /// What stands directly inside a loop; -1 is the function itself.
  void emit_inside(int loop, const Values& places) {
    for (size_t i = 0; i < body_.size(); ++i) {
      if (levels_[i] == loop) scalars_[i] = value_of(i, scalar_, scalars_, places[i]);
    }
    if (loop + 1 == inner_) {
      emit_innermost(places);
      return;
    }
    if (loop + 2 == inner_ && nest_.loops.back() == width_ && any(&NestEmitter::sums_down) &&
        !any(&NestEmitter::sums_across)) {
      emit_short_rows(places);
      return;
    }
    Values none;
    emit_loop(scalar_.offset(0), length(loop + 1), 1, none,
              [&](Value at) { emit_inside(loop + 1, advanced(places, loop + 1, at)); });
  }

  /// The last two loops, where a row is one vector. Its sums stay in registers: in memory, each row would have to wait
  /// for the store of the one before.
  void emit_short_rows(const Values& places) {
    const Lanes lanes = scalar_.with_width(width_);
    Values sums(body_.size());
    for (size_t i = 0; i < body_.size(); ++i) {
      if (sums_down(i)) sums[i] = lanes.load(body_[i].dtype, places[i], 1);
    }
    emit_loop(scalar_.offset(0), length(inner_ - 1), 1, sums, [&](Value at) {
      const Values row = advanced(places, inner_ - 1, at);
      Values values(body_.size());
      for (size_t i = 0; i < body_.size(); ++i) {
        if (levels_[i] == inner_ - 1) scalars_[i] = value_of(i, scalar_, scalars_, row[i]);
        if (!varies(i)) values[i] = lanes.spread(scalars_[i]);
      }
      emit_body(lanes, row, values, sums);
    });
    for (size_t i = 0; i < body_.size(); ++i) {
      if (sums_down(i)) lanes.store(body_[i].dtype, places[i], 1, sums[i]);
    }
  }

  /// Whole vectors, then what is left: in narrower ones if its length is known, and else one element at a time.
  void emit_innermost(const Values& places) {
    Values totals(body_.size());
    for (size_t i = 0; i < body_.size(); ++i) {
      if (sums_across(i)) totals[i] = scalar_.load(body_[i].dtype, places[i], 1);
    }
    if (inner_ == 0) {
      Value whole = LLVMBuildAnd(builder(), length(0), scalar_.offset(-int64_t{width_}), "");
      emit_range(places, scalar_.offset(0), whole, width_, totals);
      if (nest_.row_multiple % width_ != 0) emit_range(places, whole, length(0), 1, totals);
    } else {
      const int64_t count = nest_.loops.back();
      for (int64_t done = 0, width = width_; done < count; width = width > 4 || count - done == 2 ? width / 2 : 1) {
        const int64_t end = done + ((count - done) / width * width);
        if (end > done)
          emit_range(places, scalar_.offset(done), scalar_.offset(end), static_cast<unsigned>(width), totals);
        done = end;
      }
    }
    for (size_t i = 0; i < body_.size(); ++i) {
      if (sums_across(i)) scalar_.store(body_[i].dtype, places[i], 1, totals[i]);
    }
  }

  void emit_range(const Values& places, Value begin, Value end, unsigned width, Values& totals) {
    const Lanes lanes = scalar_.with_width(width);
    Values values(body_.size());
    Values sums(body_.size());
    for (size_t i = 0; i < body_.size(); ++i) {
      if (!varies(i)) values[i] = lanes.spread(scalars_[i]);
      if (sums_across(i)) sums[i] = lanes.constant(body_[i].dtype, kernel::identity(body_[i].op, body_[i].dtype));
    }
    emit_loop(begin, end, width, sums, [&](Value at) { emit_body(lanes, advanced(places, inner_, at), values, sums); });
    for (size_t i = 0; i < body_.size(); ++i) {
      const Instruction& sum = body_[i];
      if (sums_across(i))
        totals[i] = scalar_.combine(sum.op, sum.dtype, totals[i], lanes.combine_lanes(sum.op, sum.dtype, sums[i]));
    }
  }

  /// An accumulation goes to its entry of `sums` if there is one, and else to memory.
  void emit_body(const Lanes& lanes, const Values& places, Values& values, Values& sums) const {
    for (size_t i = 0; i < body_.size(); ++i) {
      const Instruction& instruction = body_[i];
      if (!instruction.writes()) {
        if (varies(i)) values[i] = value_of(i, lanes, values, places[i]);
        continue;
      }
      const DType dtype = instruction.dtype;
      Value value = values[instruction.arguments[0]];
      if (sums[i] != nullptr) {
        sums[i] = lanes.combine(instruction.op, dtype, sums[i], value);
        continue;
      }
      const int64_t stride = instruction.stride(inner_);
      if (instruction.kind == Kind::Accumulate)
        value = lanes.combine(instruction.op, dtype, lanes.load(dtype, places[i], stride), value);
      lanes.store(dtype, places[i], stride, value);
    }
  }

  const kernel::LoopNest& nest_;
  const std::vector<Instruction>& body_;
  std::vector<int> levels_;
  int inner_;
  LLVMContextRef context_;
  std::unique_ptr<LLVMOpaqueBuilder, decltype(&LLVMDisposeBuilder)> builder_;
  Lanes scalar_;
  unsigned width_;
  /// The values that don't vary with the innermost loop.
  Values scalars_;
  Value function_ = nullptr;
};

}  // namespace

void emit_nest(LLVMModuleRef module, const kernel::LoopNest& nest, const std::string& name, int vector_bytes) {
  NestEmitter(module, nest, name, vector_bytes).emit();
}

}  // namespace cornu::cpu::llvm
