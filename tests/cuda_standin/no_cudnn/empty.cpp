// A library with no symbols. First on the loader's path, it hides any other cuDNN.
