// A user's program in C, built against the installed package by a project that has no C++.

#include <cornu/cornu.h>

#include <stdio.h>

int main(void) {
  cornu_model* model = NULL;
  if (cornu_load("absent.keras", &model) != 0) printf("failed: %s\n", cornu_last_error());
  cornu_free(model);
  return 0;
}
