#pragma once
// All ops. They have the names, argument order and defaults of `keras.ops`.

#include <cornu/core/ops/activation.h>
#include <cornu/core/ops/attention.h>
#include <cornu/core/ops/blocks.h>
#include <cornu/core/ops/control.h>
#include <cornu/core/ops/convolution.h>
#include <cornu/core/ops/creation.h>
#include <cornu/core/ops/crossentropy.h>
#include <cornu/core/ops/cumulative.h>
#include <cornu/core/ops/custom_gradient.h>
#include <cornu/core/ops/diagonals.h>
#include <cornu/core/ops/elementwise.h>
#include <cornu/core/ops/image.h>
#include <cornu/core/ops/indexing.h>
#include <cornu/core/ops/joining.h>
#include <cornu/core/ops/logic.h>
#include <cornu/core/ops/normalization.h>
#include <cornu/core/ops/operators.h>
#include <cornu/core/ops/pooling.h>
#include <cornu/core/ops/products.h>
#include <cornu/core/ops/reduction.h>
#include <cornu/core/ops/scattering.h>
#include <cornu/core/ops/shaping.h>
#include <cornu/core/ops/sorting.h>
#include <cornu/core/ops/statistics.h>
#include <cornu/core/ops/transcendental.h>
