#pragma once

#include <cstdint>
#include <span>

namespace cornu {

/// Makes the columns of a row-major matrix of full rank orthonormal, or its rows if it is wider than tall. The result
/// is the Q of its QR factorization whose R has a positive diagonal, so a Gaussian matrix gives a uniformly random one.
void orthonormalize(std::span<double> matrix, int64_t columns);

}  // namespace cornu
