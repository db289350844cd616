// A place for each block of C++ in the manual. It is compiled and never run.

#include <cornu/cornu.h>

#include <array>
#include <csignal>
#include <iostream>

namespace manual {

using namespace cornu;

// NOLINTBEGIN(misc-use-internal-linkage): nothing calls them
extern Sequential model, policy;
extern Tensor x, y, x_test, y_test, prices, grades, images, states, targets, labels;
extern Tensors waves;
extern std::vector<std::string> all_words;
extern FitOptions options;

#include "layers.6"

class OwnStep : public Model {
#include "training.5"
};

int until_a_signal() {
#include "resume.2"
  return 0;
}

void benchmarks_1() {
#include "benchmarks.1"
}

void callbacks_1() {
#include "callbacks.1"
}

void coming_from_keras_1() {
#include "coming-from-keras.1"
}

void control_1() {
#include "control.1"
}

void data_1() {
#include "data.1"
}

void data_2() {
#include "data.2"
}

void data_3() {
#include "data.3"
}

void distribution_1() {
#include "distribution.1"
}

void images_1() {
#include "images.1"
}

void layers_1() {
#include "layers.1"
}

void layers_2() {
#include "layers.2"
}

void layers_3() {
#include "layers.3"
}

void layers_4() {
#include "layers.4"
}

void layers_5() {
#include "layers.5"
}

void objectives_1() {
#include "objectives.1"
}

void objectives_2() {
#include "objectives.2"
}

void ops_1() {
#include "ops.1"
}

void ops_2() {
#include "ops.2"
}

void performance_1() {
#include "performance.1"
}

void resume_1() {
#include "resume.1"
}

void resume_3() {
#include "resume.3"
}

void resume_4() {
#include "resume.4"
}

void saving_1() {
#include "saving.1"
}

void saving_2() {
#include "saving.2"
}

void sequences_1() {
#include "sequences.1"
}

void sequences_2() {
#include "sequences.2"
}

void solvers_1() {
#include "solvers.1"
}

void solvers_2() {
#include "solvers.2"
}

void tables_1() {
#include "tables.1"
}

void tables_2() {
#include "tables.2"
}

void tables_3() {
#include "tables.3"
}

void training_1() {
#include "training.1"
}

void training_2() {
#include "training.2"
}

void training_3() {
#include "training.3"
}

void training_4() {
#include "training.4"
}

void training_6() {
#include "training.6"
}
// NOLINTEND(misc-use-internal-linkage)

}  // namespace manual
