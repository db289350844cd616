#pragma once

#include <cornu/core/io/input_file.h>
#include <cornu/core/variable.h>

namespace cornu::saving {

/// A variable, and its path in a weights file.
struct PlacedVariable {
  std::string path;
  Variable variable;
};

namespace hdf5 {

/// An HDF5 file with a dataset for each variable, as pieces to join. The values are not copied: those pieces are the
/// variables' own memory.
std::vector<io::InputFile> lay_out(const std::vector<PlacedVariable>& variables);

}  // namespace hdf5
}  // namespace cornu::saving
