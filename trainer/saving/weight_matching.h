#pragma once
// Pairing variables with the arrays of a weights file.

#include <cornu/trainer/saving/hdf5/reader.h>
#include <cornu/trainer/saving/hdf5/writer.h>

namespace cornu::saving {

/// The variables at "vars/0" and so on below `prefix`.
std::vector<PlacedVariable> place_variables(std::string_view prefix, const Variables& variables);

/// The paths that start with `prefix`.
std::vector<std::string> paths_below(const hdf5::Reader& file, std::string_view prefix);

/// `place_variables`, once the file is seen to have exactly those there, each of its shape and kind of number.
std::vector<PlacedVariable> match_variables(const hdf5::Reader& file, std::string_view prefix,
                                            const Variables& variables);

}  // namespace cornu::saving
