// Learns the species of a penguin from a raw table, with text, categories and gaps, and answers a request as a service
// would. The data are the Palmer penguins (Horst, Hill and Gorman, 2020; CC0), from Debian's r-cran-palmerpenguins.
// Usage: penguins MODEL.keras [TABLE]

#include <cornu/cornu.h>

#include <cstdio>

using namespace cornu;

namespace {

void train(const std::string& table_path, const std::string& model_path) {
  const data::Table table = data::load_csv(
      table_path,
      {.target = {"species"}, .categories = {"island", "sex", "year"}, .fill_missing = true, .standardize = true});

  set_random_seed(1);
  Sequential model{
      Input({table.schema.width()}),
      layers::Dense(16, {.activation = "relu"}),
      layers::Dense(std::ssize(table.schema.targets[0].labels), {.activation = "softmax"}),
  };
  model.compile(
      {.optimizer = optimizers::Adam(0.01), .loss = "sparse_categorical_crossentropy", .metrics = {"accuracy"}});
  // The table is sorted by species, and the split takes the last rows.
  const Tensor order(random::permutation(table.x.dim(0), 1), {table.x.dim(0)});
  const History history = model.fit(ops::take(table.x, order, 0), ops::take(table.y, order, 0),
                                    {.epochs = 20, .verbose = 0, .validation_split = 0.25});
  std::printf("validation accuracy: %.3f\n", history["val_accuracy"].back());

  model.metadata.set("csv_schema", table.schema.get_config());
  model.save(model_path);
}

/// The archive is all that a service needs.
void serve(const std::string& model_path) {
  const Ref<Model> model = load_model(model_path);
  const auto schema = data::CsvSchema::from_config(model->metadata["csv_schema"]);

  const Tensor x = data::encode_row(schema, {{"island", "Biscoe"},
                                             {"bill_length_mm", "48.2"},
                                             {"bill_depth_mm", "14.6"},
                                             {"flipper_length_mm", "216"},
                                             {"body_mass_g", ""},
                                             {"sex", "female"},
                                             {"year", "2010"}});
  const auto species = ops::argmax(model->predict(x, {.verbose = 0})).item<int64_t>();
  std::printf("the new bird: %s\n", schema.targets[0].labels[species].c_str());
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw std::invalid_argument("usage: penguins MODEL.keras [TABLE]");
  train(argc > 2 ? argv[2] : "/usr/lib/R/site-library/palmerpenguins/extdata/penguins.csv", argv[1]);
  serve(argv[1]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "penguins: %s\n", error.what());
  return 1;
}
