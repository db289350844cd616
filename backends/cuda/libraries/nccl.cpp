#include <cornu/backends/cuda/libraries/nccl.h>
#include <cornu/core/format.h>

#if CORNU_WITH_NCCL
#include <nccl.h>

namespace cornu::cuda {

template <>
[[noreturn]] void report_failure(std::string_view call, ncclResult_t status) {
  fail<BackendError>("{} failed with NCCL's status {}{}. NCCL_DEBUG=WARN says why.", call, static_cast<int>(status),
                     status == ncclInvalidUsage ? ", as it does when two ranks share a GPU" : "");
}

namespace {

ncclDataType_t nccl_type(DType dtype) {
  switch (dtype) {
    case DType::Float32: return ncclFloat32;
    case DType::Float64: return ncclFloat64;
    case DType::Int32: return ncclInt32;
    default: return ncclInt64;
  }
}

class NcclCommunicator final : public Nccl {
  void* find(const char* name) const { return library_.find(name); }
  Library library_{strformat("libnccl.so.{}", NCCL_MAJOR)};

 public:
  explicit NcclCommunicator(distribution::Group& group) {
    ncclUniqueId id{};
    if (group.share().rank == 0) make_id_(&id);
    group.agree("the start of NCCL");
    group.broadcast_value(id);
    join_(communicator_.place(), group.share().ranks, id, group.share().rank);
  }

  void sum(const void* terms, void* sums, int64_t count, DType dtype, CUstream stream) const override {
    all_reduce_(terms, sums, count, nccl_type(dtype), ncclSum, communicator_, stream);
  }

 private:
  CORNU_ENTRY(make_id_, ncclGetUniqueId);
  CORNU_ENTRY(join_, ncclCommInitRank);
  CORNU_ENTRY(all_reduce_, ncclAllReduce);
  /// Unlike ncclCommDestroy, it does not wait for the other ranks, whose programs may live longer.
  CORNU_ENTRY(abort_, ncclCommAbort);
  Handle<ncclComm_t> communicator_{abort_};
};

}  // namespace

std::unique_ptr<Nccl> Nccl::start(distribution::Group& group) { return std::make_unique<NcclCommunicator>(group); }

}  // namespace cornu::cuda
#else
std::unique_ptr<cornu::cuda::Nccl> cornu::cuda::Nccl::start(distribution::Group& /*group*/) {
  fail<BackendError>("Cornu was built without NCCL's header, which data-parallel training on GPUs needs");
}
#endif
