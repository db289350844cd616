// Sums across ranks run on a stream of their own, beside the kernels that follow their start.

#include <cornu/backends/cuda/libraries/nccl.h>
#include <cornu/backends/cuda/routines/routines.h>

#include <deque>

namespace cornu::cuda {
namespace {

/// What a GPU keeps for a group.
class RankSums {
 public:
  /// The first call is in the first run of a step, which is never captured.
  static RankSums& of(const Context& context) {
    distribution::Group& group = *distribution::current_group();
    std::shared_ptr<void>& kept = group.attachment(&context);
    if (!kept) {
      kept = {new RankSums(context, group), [&context](RankSums* sums) { context.clean_up([sums] { delete sums; }); }};
    }
    return *static_cast<RankSums*>(kept.get());
  }

  void start(const void* terms, void* sums, const TensorSpec& spec, CUstream stream) {
    ready_.record(stream);
    ready_.precede(stream_);
    nccl_->sum(terms, sums, spec.shape.numel(), spec.dtype, stream_);
    if (started_ == done_.size()) done_.emplace_back();
    done_[started_++].record(stream_);
  }

  void end(CUstream stream) {
    done_[ended_++].precede(stream);
    if (ended_ == started_) ended_ = started_ = 0;
  }

 private:
  RankSums(const Context& context, distribution::Group& group)
      : stream_(context.collective_stream()), nccl_(Nccl::start(group)) {}

  CUstream stream_;
  std::unique_ptr<Nccl> nccl_;
  Event ready_;
  std::deque<Event> done_;
  size_t started_ = 0;
  size_t ended_ = 0;
};

}  // namespace

void lower_collective(plan::RoutineBuilder& builder) {
  add_call(builder, [op = builder.node().op(), spec = builder.input_spec(0)](Site& site) {
    site.work.emplace_back([op, spec, &context = site.gpu.context, operands = site.operands](Frame& frame) {
      if (op == ir::Op::SumEnd) {
        RankSums::of(context).end(frame.stream);
      } else {
        RankSums::of(context).start(frame.at(operands[0]), frame.at(operands[2]), spec, frame.stream);
      }
    });
  });
}

}  // namespace cornu::cuda
