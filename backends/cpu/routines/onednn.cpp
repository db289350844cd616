#include <cornu/backends/cpu/routines/onednn.h>
#include <cornu/core/exit.h>
#include <cornu/core/format.h>

#include <dlfcn.h>
#include <oneapi/dnnl/dnnl.hpp>

#include <algorithm>
#include <array>

namespace cornu::cpu::onednn {
namespace {

using Desc = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;
constexpr auto kFloat = dnnl::memory::data_type::f32;

/// Keeps oneDNN on this thread, whatever the program's own OpenMP settings, and then restores them.
class OneThread {
 public:
  OneThread() {
    for (size_t i = 0; i < before_.size(); ++i) {
      before_[i] = runtimes()[i].get != nullptr ? runtimes()[i].get() : 1;
      if (before_[i] != 1) runtimes()[i].set(1);
    }
  }
  ~OneThread() {
    for (size_t i = 0; i < before_.size(); ++i) {
      if (before_[i] != 1) runtimes()[i].set(before_[i]);
    }
  }
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;

 private:
  struct OpenMp {
    int (*get)() = nullptr;
    void (*set)(int) = nullptr;
  };

  /// The program's runtime, and the one that oneDNN was linked with. They may be the same. If they differ, as Clang's
  /// and GCC's do, the order of loading decides which of them oneDNN calls.
  static const std::array<OpenMp, 2>& runtimes() {
    static const std::array<OpenMp, 2> found = [] {
      const auto seen_from = [](void* library) {
        return OpenMp{reinterpret_cast<int (*)()>(dlsym(library, "omp_get_max_threads")),
                      reinterpret_cast<void (*)(int)>(dlsym(library, "omp_set_num_threads"))};
      };
      Dl_info info{};
      void* library = dladdr(reinterpret_cast<void*>(&dnnl_version), &info) != 0
                          ? dlopen(info.dli_fname, RTLD_NOW | RTLD_NOLOAD)
                          : nullptr;
      return std::array{seen_from(RTLD_DEFAULT), library != nullptr ? seen_from(library) : OpenMp()};
    }();
    return found;
  }

  std::array<int, 2> before_{};
};

const dnnl::engine& engine() {
  static const auto* const cpu = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *cpu;
}

dnnl::primitive_attr attributes() {
  dnnl::primitive_attr attr;
  attr.set_scratchpad_mode(dnnl::scratchpad_mode::user);  // Its own scratch memory would tie it to one thread.
  attr.set_fpmath_mode(dnnl::fpmath_mode::strict);
  return attr;
}

struct Argument {
  int role;
  const Desc* desc;
  const void* data;
};

void execute(const dnnl::primitive& primitive, std::initializer_list<Argument> arguments) {
  const OneThread one;
  const dnnl::stream stream(engine());
  std::array<dnnl::memory, 4> memories;
  std::array<dnnl_exec_arg_t, 4> list{};
  int count = 0;
  for (const auto& [role, desc, data] : arguments) {
    memories[count] = dnnl::memory(*desc, engine(), const_cast<void*>(data));
    list[count] = {role, memories[count].get()};
    ++count;
  }
  if (dnnl_primitive_execute(primitive.get(), stream.get(), count, list.data()) != dnnl_success) {
    fail<BackendError>("oneDNN failed to run a primitive");
  }
}

/// The two versions differ only in whether an operation's descriptor is made first.
template <class Kind, class... Args>
typename Kind::primitive_desc describe(const dnnl::convolution_forward::primitive_desc* hint, const Args&... args) {
  constexpr bool kIsForward = std::is_same_v<Kind, dnnl::convolution_forward>;
#if DNNL_VERSION_MAJOR >= 3
  if constexpr (kIsForward) {
    return {engine(), args..., attributes(), true};
  } else {
    return {engine(), args..., *hint, attributes(), true};
  }
#else
  if constexpr (kIsForward) {
    return {typename Kind::desc(args...), attributes(), engine(), true};
  } else {
    return {typename Kind::desc(args...), attributes(), engine(), *hint, true};
  }
#endif
}

/// A line as an image of one row, for which oneDNN has more kernels: depthwise ones, above all.
ir::attr::Window with_two_axes(ir::attr::Window window) {
  if (window.size.size() != 1) return window;
  for (Ints* sizes : {&window.input, &window.size, &window.stride, &window.dilation}) sizes->insert(sizes->begin(), 1);
  for (Ints* pads : {&window.pad_low, &window.pad_high}) pads->insert(pads->begin(), 0);
  return window;
}

class DnnlConvolution final : public Convolution {
 public:
  DnnlConvolution(ir::Op op, ir::attr::Window window, int64_t channels, int64_t filters)
      : op_(op),
        window_(std::move(window)),
        channels_(channels),
        filters_(filters),
        operand_type_(window_.fits_bfloat16 ? dnnl::memory::data_type::bf16 : kFloat) {
    // Keras's [size..., channels / groups, filters], as strides over oneDNN's [groups, out, in, size...].
    const int64_t groups = window_.groups;
    dnnl::memory::dims dims{groups, filters / groups, channels / groups};
    dnnl::memory::dims strides{filters / groups, 1, filters};
    dims.insert(dims.end(), window_.size.begin(), window_.size.end());
    for (const int64_t stride : dense_strides(window_.size)) strides.push_back(stride * channels / groups * filters);
    if (groups == 1) {
      dims.erase(dims.begin());
      strides.erase(strides.begin());
    }
    keras_kernel_ = Desc(dims, kFloat, strides);
    kernel_ = Desc(dims, type_for(ir::Op::ConvKernelGrad), Tag::any);
    any_kernel_ = Desc(dims, operand_type_, Tag::any);
  }

  /// Settles the kernel's layout, which all batch sizes then share.
  bool is_optimised() {
    const OneThread one;
    const dnnl::primitive_desc found = describe_for(1);
    if (!found) return false;
    const std::string_view name = found.impl_info_str();
    if (name.find("ref") != std::string_view::npos || name.find("gemm:") != std::string_view::npos) return false;
    kernel_ = op_ == ir::Op::ConvKernelGrad ? found.diff_weights_desc(0) : found.weights_desc(0);
    return true;
  }

  int64_t kernel_size() const override {
    return static_cast<int64_t>((kernel_.get_size() + sizeof(float) - 1) / sizeof(float));
  }

  void reorder(const void* from, void* to) const override {
    const bool back = op_ == ir::Op::ConvKernelGrad;
    execute(reorder_, {{DNNL_ARG_FROM, back ? &kernel_ : &keras_kernel_, from},
                       {DNNL_ARG_TO, back ? &keras_kernel_ : &kernel_, to}});
  }

  size_t prepare(int64_t images) override {
    const OneThread one;
    if (!reorder_) {
      const bool back = op_ == ir::Op::ConvKernelGrad;
      reorder_ = dnnl::reorder(dnnl::reorder::primitive_desc(engine(), back ? kernel_ : keras_kernel_, engine(),
                                                             back ? keras_kernel_ : kernel_));
    }
    const dnnl::primitive_desc found = describe_for(images);
    if (!found) fail<BackendError>("oneDNN has this convolution for one image, but not for {}", images);
    prepared_.push_back({images, dnnl::primitive(found), input(images), output(images), found.scratchpad_desc()});
    return prepared_.back().scratch.get_size();
  }

  void run(int64_t images, void* first, void* second, void* result, void* scratch) const override {
    const Prepared& p = *std::ranges::find(prepared_, images, &Prepared::images);
    const Argument spare{DNNL_ARG_SCRATCHPAD, &p.scratch, scratch};
    if (op_ == ir::Op::Conv) {
      execute(p.primitive, {{DNNL_ARG_SRC, &p.input, first},
                            {DNNL_ARG_WEIGHTS, &kernel_, second},
                            {DNNL_ARG_DST, &p.output, result},
                            spare});
    } else if (op_ == ir::Op::ConvInputGrad) {
      execute(p.primitive, {{DNNL_ARG_DIFF_DST, &p.output, first},
                            {DNNL_ARG_WEIGHTS, &kernel_, second},
                            {DNNL_ARG_DIFF_SRC, &p.input, result},
                            spare});
    } else {
      execute(p.primitive, {{DNNL_ARG_SRC, &p.input, first},
                            {DNNL_ARG_DIFF_DST, &p.output, second},
                            {DNNL_ARG_DIFF_WEIGHTS, &kernel_, result},
                            spare});
    }
  }

 private:
  struct Prepared {
    int64_t images;
    dnnl::primitive primitive;
    Desc input;
    Desc output;
    Desc scratch;
  };

  /// Of the array that is the result of that primitive.
  dnnl::memory::data_type type_for(ir::Op op) const { return op == op_ ? kFloat : operand_type_; }

  static Desc images_of(int64_t images, int64_t channels, const Ints& sizes, dnnl::memory::data_type type) {
    dnnl::memory::dims dims{images, channels};
    dims.insert(dims.end(), sizes.begin(), sizes.end());
    return {dims, type, sizes.size() == 2 ? Tag::nhwc : Tag::ndhwc};
  }
  Desc input(int64_t images) const {
    return images_of(images, channels_, window_.input, type_for(ir::Op::ConvInputGrad));
  }
  Desc output(int64_t images) const { return images_of(images, filters_, window_.output(), type_for(ir::Op::Conv)); }

  dnnl::primitive_desc describe_for(int64_t images) const {
    Ints gaps = window_.dilation;
    for (int64_t& gap : gaps) --gap;
    const auto make = [&]<class Kind>(const dnnl::convolution_forward::primitive_desc* hint, const Desc& source,
                                      const Desc& kernel, auto... lead) {
      return describe<Kind>(hint, lead..., dnnl::algorithm::convolution_direct, source, kernel, output(images),
                            window_.stride, gaps, window_.pad_low, window_.pad_high);
    };
    auto forward = make.operator()<dnnl::convolution_forward>(
        nullptr, images_of(images, channels_, window_.input, operand_type_),
        op_ == ir::Op::Conv ? kernel_ : any_kernel_, dnnl::prop_kind::forward_training);
    if (op_ == ir::Op::Conv || !forward) return forward;
    if (op_ == ir::Op::ConvInputGrad)
      return make.operator()<dnnl::convolution_backward_data>(&forward, input(images), kernel_);
    return make.operator()<dnnl::convolution_backward_weights>(&forward, input(images), kernel_);
  }

  ir::Op op_;
  ir::attr::Window window_;
  int64_t channels_;
  int64_t filters_;
  dnnl::memory::data_type operand_type_;
  Desc keras_kernel_;
  /// For the forward pass that a gradient's primitive is told of.
  Desc any_kernel_;
  Desc kernel_;
  dnnl::reorder reorder_;
  std::vector<Prepared> prepared_;
};

}  // namespace

std::string version() {
  return strformat("{}.{}.{}", dnnl_version()->major, dnnl_version()->minor, dnnl_version()->patch);
}

void multiply(const Product& p) {
  const OneThread one;
  const bool transposed = p.b.column_stride != 1;
  const dnnl_status_t status =
      dnnl_sgemm('N', transposed ? 'T' : 'N', p.m, p.n, p.k, 1, static_cast<const float*>(p.a.data), p.a.row_stride,
                 static_cast<const float*>(p.b.data), transposed ? p.b.column_stride : p.b.row_stride,
                 p.accumulate ? 1 : 0, static_cast<float*>(p.c), p.c_row_stride);
  if (status != dnnl_success) fail<BackendError>("oneDNN failed to multiply {}x{} by {}x{}", p.m, p.k, p.k, p.n);
}

std::shared_ptr<Convolution> Convolution::find(ir::Op op, const ir::attr::Window& window, int64_t channels,
                                               int64_t filters) {
  if (is_exiting()) return nullptr;
  try {
    auto convolution = std::make_shared<DnnlConvolution>(op, with_two_axes(window), channels, filters);
    return convolution->is_optimised() ? convolution : nullptr;
  } catch (const dnnl::error&) {
    return nullptr;  // It refuses some shapes outright, such as padding wider than the window.
  }
}

}  // namespace cornu::cpu::onednn
