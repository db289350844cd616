// A C program written against version 0.1. Every later version must build and pass it as it is.

#include "caller_0_1.h"

#include <cornu/bindings/c_interface.h>

#include <stddef.h>
#include <string.h>

#define REQUIRE(condition) \
  if (!(condition)) return #condition

static int is_near(double value, double expected) { return value - expected < 1e-4 && expected - value < 1e-4; }

// The model is w x with w = 0, and learns y = 2 x by SGD at 0.01. So the loss is 7.5 (2 - w)^2, and a step on all rows
// takes 15% off 2 - w.
static const char* train(cornu_model* model, const char* output) {
  float inputs[4] = {1, 2, 3, 4};
  int32_t targets[4] = {2, 4, 6, 8};
  const cornu_array x = {inputs, CORNU_FLOAT32, 2, {4, 1}};
  const cornu_array y = {.data = targets, .dtype = CORNU_INT32, .rank = 2, .shape = {4, 1}};
  double losses[2] = {0, 0};
  REQUIRE(cornu_train_on_batch(model, &x, &y, losses) == 0);
  REQUIRE(is_near(losses[0], 30));
  REQUIRE(cornu_fit(model, &x, &y, 4, 2, losses) == 0);
  REQUIRE(is_near(losses[0], 7.5 * 1.7 * 1.7) && is_near(losses[1], 7.5 * 1.445 * 1.445));
  REQUIRE(cornu_save(model, output) == 0);
  return "";
}

static const char* predict(cornu_model* model) {
  uint8_t input = 10;
  double output = 0;
  const cornu_array x = {&input, CORNU_UINT8, 2, {1, 1}};
  const cornu_array y = {&output, CORNU_FLOAT64, 2, {1, 1}};
  REQUIRE(cornu_predict(model, &x, &y) == 0);
  REQUIRE(is_near(output, 10 * (2 - (1.445 * 0.85))));
  return "";
}

const char* call_from_c_0_1(const char* line, const char* trained) {
  // Other languages repeat these numbers.
  REQUIRE(CORNU_FLOAT32 == 1 && CORNU_FLOAT64 == 2 && CORNU_INT32 == 3 && CORNU_INT64 == 4 && CORNU_UINT8 == 5);
  REQUIRE(CORNU_MAX_RANK == 8);

  cornu_model* model = NULL;
  REQUIRE(cornu_load(trained, &model) == 1 && model == NULL);
  REQUIRE(strstr(cornu_last_error(), trained) != NULL);
  cornu_free(model);

  REQUIRE(cornu_load(line, &model) == 0);
  const char* fault = train(model, trained);
  cornu_free(model);
  if (*fault != '\0') return fault;

  REQUIRE(cornu_load(trained, &model) == 0);
  fault = predict(model);
  cornu_free(model);
  return fault;
}
