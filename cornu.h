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
#include <cornu/trainer/callback.h>
#include <cornu/trainer/data/arrays.h>
#include <cornu/trainer/history.h>
#include <cornu/trainer/losses/crossentropy.h>
#include <cornu/trainer/losses/regression.h>
#include <cornu/trainer/metrics/accuracy.h>
#include <cornu/trainer/metrics/crossentropy.h>
#include <cornu/trainer/metrics/reduction.h>
#include <cornu/trainer/metrics/regression.h>
#include <cornu/trainer/optimizers/adam.h>
#include <cornu/trainer/optimizers/rmsprop.h>
#include <cornu/trainer/optimizers/sgd.h>
#include <cornu/trainer/trainer.h>
