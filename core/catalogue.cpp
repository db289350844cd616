#include <cornu/core/catalogue.h>
#include <cornu/core/format.h>

#include <algorithm>
#include <array>
#include <vector>

namespace cornu {
namespace {

struct KerasClasses {
  std::string_view family;
  std::string_view title;
  /// Each is followed by a space.
  std::string_view names;

  std::vector<std::string_view> list() const {
    std::vector<std::string_view> all;
    for (std::string_view rest = names; !rest.empty(); rest.remove_prefix(all.back().size() + 1)) {
      all.push_back(rest.substr(0, rest.find(' ')));
    }
    return all;
  }
};

constexpr std::array<KerasClasses, 12> kKerasClasses{{
    {"layer", "Layers",
     "Activation ActivityRegularization AdaptiveAveragePooling1D AdaptiveAveragePooling2D AdaptiveAveragePooling3D "
     "AdaptiveMaxPooling1D AdaptiveMaxPooling2D AdaptiveMaxPooling3D Add AdditiveAttention AlphaDropout Attention "
     "Average AveragePooling1D AveragePooling2D AveragePooling3D BatchNormalization Bidirectional CategoryEncoding "
     "CenterCrop Concatenate Conv1D Conv1DTranspose Conv2D Conv2DTranspose Conv3D Conv3DTranspose ConvLSTM1D "
     "ConvLSTM2D ConvLSTM3D Cropping1D Cropping2D Cropping3D Dense DepthwiseConv1D DepthwiseConv2D Discretization "
     "Dot Dropout ELU EinsumDense Embedding Flatten GRU GRUCell GaussianDropout GaussianNoise "
     "GlobalAveragePooling1D GlobalAveragePooling2D GlobalAveragePooling3D GlobalMaxPooling1D GlobalMaxPooling2D "
     "GlobalMaxPooling3D GroupNormalization GroupQueryAttention Identity InputLayer LSTM LSTMCell Lambda "
     "LayerNormalization LeakyReLU Masking MaxPooling1D MaxPooling2D MaxPooling3D Maximum Minimum "
     "MultiHeadAttention Multiply Normalization PReLU Permute Pipeline RMSNormalization RNN RandomBrightness "
     "RandomContrast RandomCrop RandomFlip RandomRotation RandomTranslation RandomZoom ReLU RepeatVector Rescaling "
     "Reshape Resizing ReversibleEmbedding SeparableConv1D SeparableConv2D SimpleRNN SimpleRNNCell Softmax "
     "SpatialDropout1D SpatialDropout2D SpatialDropout3D SpectralNormalization StackedRNNCells Subtract "
     "TimeDistributed UnitNormalization UpSampling1D UpSampling2D UpSampling3D ZeroPadding1D ZeroPadding2D "
     "ZeroPadding3D "},
    {"layer", "Layers: string and lookup preprocessing",
     "HashedCrossing Hashing IntegerLookup StringLookup TextVectorization "},
    {"layer", "Layers: audio preprocessing", "MelSpectrogram STFTSpectrogram "},
    {"layer", "Layers: wrappers around other frameworks", "FlaxLayer JaxLayer TFSMLayer TorchModuleWrapper "},
    {"layer", "Layers: less common image transformations",
     "AugMix AutoContrast ContrastLimitedAdaptiveHistogramEqualization CutMix Equalization MaxNumBoundingBoxes "
     "MixUp RandAugment RandomColorDegeneration RandomColorJitter RandomElasticTransform RandomErasing "
     "RandomGaussianBlur RandomGrayscale RandomHue RandomInvert RandomPerspective RandomPosterization "
     "RandomSaturation RandomSharpness RandomShear Solarization "},
    {"optimizer", "Optimizers",
     "Adadelta Adafactor Adagrad Adam AdamW Adamax Ftrl Lamb Lion LossScaleOptimizer MultiOptimizer Muon Nadam "
     "RMSprop SGD ScheduleFreeAdamW "},
    {"schedule", "Learning-rate schedules",
     "CosineDecay CosineDecayRestarts ExponentialDecay InverseTimeDecay PiecewiseConstantDecay PolynomialDecay "},
    {"loss", "Losses",
     "BinaryCrossentropy BinaryFocalCrossentropy CTC CategoricalCrossentropy CategoricalFocalCrossentropy "
     "CategoricalGeneralizedCrossEntropy CategoricalHinge Circle CosineSimilarity Dice Hinge Huber KLDivergence "
     "LogCosh MeanAbsoluteError MeanAbsolutePercentageError MeanSquaredError MeanSquaredLogarithmicError Poisson "
     "SparseCategoricalCrossentropy SquaredHinge Tversky "},
    {"metric", "Metrics",
     "AUC Accuracy BinaryAccuracy BinaryCrossentropy BinaryIoU CategoricalAccuracy CategoricalCrossentropy "
     "CategoricalHinge ConcordanceCorrelation CosineSimilarity F1Score FBetaScore FalseNegatives FalsePositives "
     "Hinge IoU KLDivergence LogCoshError Mean MeanAbsoluteError MeanAbsolutePercentageError MeanIoU "
     "MeanMetricWrapper MeanSquaredError MeanSquaredLogarithmicError OneHotIoU OneHotMeanIoU PearsonCorrelation "
     "Poisson Precision PrecisionAtRecall R2Score Recall RecallAtPrecision RootMeanSquaredError "
     "SensitivityAtSpecificity SparseCategoricalAccuracy SparseCategoricalCrossentropy "
     "SparseTopKCategoricalAccuracy SpecificityAtSensitivity SquaredHinge Sum TopKCategoricalAccuracy "
     "TrueNegatives TruePositives "},
    {"initializer", "Initializers",
     "Constant GlorotNormal GlorotUniform HeNormal HeUniform Identity LecunNormal LecunUniform Ones Orthogonal "
     "RandomNormal RandomUniform STFT TruncatedNormal VarianceScaling Zeros "},
    {"regularizer", "Regularizers", "L1 L1L2 L2 OrthogonalRegularizer "},
    {"constraint", "Constraints", "MaxNorm MinMaxNorm NonNeg UnitNorm "},
}};

/// A paragraph of names, in lines of at most 120 characters.
std::string name_paragraph(std::string_view lead, const std::vector<std::string_view>& names) {
  if (names.empty()) return "";
  std::string text = strformat("\n{}:", lead);
  for (const std::string_view name : names) {
    const std::string word = strformat("`{}`{}", name, name == names.back() ? '.' : ',');
    text += (text.size() - text.rfind('\n') + word.size() > 120 ? "\n" : " ") + word;
  }
  return text + "\n";
}

}  // namespace

std::string catalogue_text() {
  std::string text =
      "# Keras's classes\n\n"
      "Every layer, optimizer, schedule, loss, metric, initializer, regularizer and constraint that Keras 3.15 "
      "exports.\n"
      "A file that holds an unsupported one is refused with its name. So are quantized and LoRA weights.\n\n"
      "`cornu classes > docs/catalogue.md` writes this page from the class registry.\n";
  for (const KerasClasses& group : kKerasClasses) {
    std::vector<std::string_view> supported;
    std::vector<std::string_view> missing;
    for (const std::string_view name : group.list()) {
      (detail::has_builtin(group.family, name) ? supported : missing).push_back(name);
    }
    text += strformat("\n## {}\n{}{}", group.title, name_paragraph("Supported", supported),
                      name_paragraph("Not supported", missing));
  }
  return text;
}

void detail::refuse_if_catalogued(std::string_view family, std::string_view class_name) {
  for (const KerasClasses& group : kKerasClasses) {
    if (group.family == family && std::ranges::count(group.list(), class_name) > 0) {
      fail(R"(Keras's {} "{}" is not supported; docs/catalogue.md lists the classes that are)", family, class_name);
    }
  }
}

}  // namespace cornu
