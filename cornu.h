#pragma once
// All of Cornu's public API.

#include <cornu/core/autodiff.h>
#include <cornu/core/error.h>
#include <cornu/core/jit.h>
#include <cornu/core/log.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/random/random.h>
#include <cornu/core/scope.h>
#include <cornu/core/settings.h>
#include <cornu/core/tensor.h>
#include <cornu/core/tree.h>
#include <cornu/core/variable.h>
#include <cornu/trainer/data/arrays.h>
