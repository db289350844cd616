#pragma once
// Pictures of a run and of a model, as text that needs no other program to be made.

#include <string>

namespace cornu {

struct History;
class Model;

/// The learning curves as an SVG that refers to no other file: a panel for each metric, training beside validation.
/// Epochs count from 1, as in the progress bar. A value that is not finite breaks its curve and is marked with a cross.
/// An entry of several numbers shows their mean, and values that span more than three powers of ten get a log scale.
std::string history_to_svg(const History& history);
/// Writes that to a file, atomically.
void plot_history(const History& history, const std::string& path);

/// The model in Graphviz's DOT language: a box for each call of a layer, an oval for each op, and shapes on the edges.
/// A nested Sequential or Functional is opened up at its first call. Of a model that overrides `call`, only the layers
/// are known, so it has no edges.
std::string model_to_dot(const Model& model);

}  // namespace cornu
