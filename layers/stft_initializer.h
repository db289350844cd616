#pragma once

#include <cornu/layers/configured.h>

namespace cornu::initializers {

/// `window` is a list with a weight for each place of a frame, null for none, or SciPy's name of one: "hann",
/// "hamming", "blackman", "blackmanharris", "nuttall", "flattop", "boxcar", "bartlett", "triang" or "cosine". Scaling
/// divides by the window's Euclidean norm for "density", and by the sum of its sizes for "spectrum".
struct STFTOptions {
  CORNU_OPTIONS((std::string, side, "real", rules::one_of(R"("real" or "imag")")), (Config, window, "hann"),
                (std::optional<std::string>, scaling, "density", rules::one_of(R"("density" or "spectrum")")),
                (bool, periodic, false))
};

/// The kernel, of shape (frame length, 1, frequencies), with which a convolution computes one side of the short-time
/// Fourier transform.
class STFT : public Configured<Initializer, STFTOptions> {
 public:
  explicit STFT(const Options& options = {});

 protected:
  Tensor call(const Shape& shape, DType dtype) const override;
};

}  // namespace cornu::initializers
