#pragma once
// Cornu for C, and for languages that call C. A function that returns int gives 0, or else 1 and a message in
// cornu_last_error(). No exception leaves any of them. A model has one input and one output here.

// NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size): this is C
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cornu_model cornu_model;

enum { CORNU_FLOAT32 = 1, CORNU_FLOAT64 = 2, CORNU_INT32 = 3, CORNU_INT64 = 4, CORNU_UINT8 = 5 };
enum { CORNU_MAX_RANK = 8 };

/// The caller's memory: dense and row-major, with the samples on the first axis. It is used only during the call.
typedef struct cornu_array {
  void* data;
  /// CORNU_FLOAT32 or another of those.
  int32_t dtype;
  int32_t rank;
  int64_t shape[CORNU_MAX_RANK];
} cornu_array;

/// Reads a .keras archive, with its optimizer and loss if it has them. On failure, `*model` is null.
int cornu_load(const char* path, cornu_model** model);
/// Null is allowed.
void cornu_free(cornu_model* model);

/// Fills `y`, which has the output's shape, and its type or another kind of float. On failure `y` is unchanged.
/// Several threads may predict with one model at once.
int cornu_predict(cornu_model* model, const cornu_array* x, const cornu_array* y);
/// One step on all the rows. `loss`, unless it is null, gets the loss before the step.
int cornu_train_on_batch(cornu_model* model, const cornu_array* x, const cornu_array* y, double* loss);
/// Trains on shuffled batches, and prints nothing. `losses`, unless it is null, gets the mean loss of each epoch.
int cornu_fit(cornu_model* model, const cornu_array* x, const cornu_array* y, int64_t batch_size, int64_t epochs,
              double* losses);
/// Writes a .keras archive, with the optimizer's state.
int cornu_save(const cornu_model* model, const char* path);

/// The message of this thread's last failure, valid until its next one. Empty before the first.
const char* cornu_last_error(void);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size)
