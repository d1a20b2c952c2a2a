#pragma once

// Every tolerance of the analyzer. Errors are relative L2 distances unless a comment says
// otherwise, and a "unit" is the unit roundoff of a tensor's type.

#include <cstdint>

namespace numtrace::tolerance {

// ---- Pairing tensors by their values

// Unrelated tensors are about 1.4 apart, so ones this near are probably the same thing.
inline constexpr double kClose = 0.25;
// A few numbers easily come near by chance, and must agree to some units instead.
inline constexpr uint64_t kFewElements = 8;
inline constexpr double kCloseUnits = 8;
inline constexpr double kCloseFewElements = 1e-3;
// Matched operators that agree this well are not parted for a better partner,
inline constexpr double kSureMatch = 1e-4;
inline constexpr double kSureMatchUnits = 4;
// and a better partner must be this many times nearer.
inline constexpr double kBetterMatch = 10;
// Fingerprints count numbers from here down apart, since they are usually masks: -1e9 in bfloat16.
inline constexpr double kMaskValue = -9.4e8;
// Beside ordinary numbers this large, those below the mask threshold are data too.
inline constexpr double kLargeData = 1e7;

// ---- Joining the pieces of a run

// Embeddings this near are those of one word, in any type.
inline constexpr double kSameToken = 0.02;
// At the end of a model, one word after other words is further off than this.
inline constexpr double kSameContext = 0.15;
// Sums over the same data, taken in other pieces, agree this well in float32.
inline constexpr double kSameTotal = 1e-5;
// Gradients whose ratio is this near a loss scale, or a whole number, have been scaled by it.
inline constexpr double kSameFactor = 0.03;

// ---- Estimating error

// The distance between two roundings of nearly the same numbers, in units.
inline constexpr double kTwoRoundings = 0.6;
inline constexpr double kTf32Roundoff = 0x1p-11;
// How much an operator without a model may magnify the error of its inputs.
inline constexpr double kUnknownGain = 3;
// How much larger than its result the terms may be that such an operator adds up.
inline constexpr double kUnknownCancellation = 1000;
// A recurrent layer is many operators in a row, each of which passes error on.
inline constexpr double kRecurrentGain = 10;
// The least condition number that a solver is credited with, since fingerprints often hide it.
inline constexpr double kLeastCondition = 200;
// The largest element of a quotient in an optimizer, over the typical one.
inline constexpr double kPeakOverRms = 4;
// Worst cases pile up along a spelled-out route, so its estimate may exceed that of the other
// run's route by this factor only.
inline constexpr double kRouteMargin = 8;

// Along more operators than this with no pair between them, estimates pile up to allow anything.
inline constexpr uint8_t kLongestRoute = 64;

// ---- Flipped decisions

// Below these expected numbers, a flip is taken for a fault. A faulty kernel shows the first time
// it runs, whereas over many steps even a rare flip must be expected.
inline constexpr double kUnlikelyAtFirst = 2e-2;
inline constexpr double kUnlikelyLater = 1e-5;
// More flips than this are noise like any other.
inline constexpr double kManyFlips = 8;
// Padding, saturation and repeated rows make exact ties, which any error breaks.
inline constexpr double kTiedShare = 0.1;
// The error of a single element, over the typical one.
inline constexpr double kElementMargin = 8;

// ---- From an estimate to an allowance

// A measured error may exceed an estimate this many times: with 16-bit types, and with wider ones.
// Models divide their worst cases by the first, so that those are allowed once.
inline constexpr double kCoarseMargin = 5;
inline constexpr double kFineMargin = 10;
// Models are rough, and can afford a wide margin while the error is too small to matter.
inline constexpr double kSlightError = 2e-4;
inline constexpr double kSlightMargin = 30;
// A flip may land where the next operator magnifies most.
inline constexpr double kFlipMargin = 2;
// Vectorised exp, erf and the like are a few hundred units off where their result is small.
inline constexpr double kFloorUnits = 256;
inline constexpr double kCoarseFloorUnits = 2;
// NumPy and the C library round the last bits of generated data differently on each processor.
inline constexpr double kOutsideDataUnits = 16;
// Equal numbers in two types, or on two devices, give sketches this near.
inline constexpr double kSketchPrecision = 1e-13;
// One operator on the very same inputs inherits nothing, and in a 16-bit type computes in float32.
inline constexpr double kSameInputsShare = 0.1;

// ---- Rows

// The largest element of a typical row, over its root mean square.
inline constexpr double kTypicalPeak = 5;
// Row limits were set on harmless pairs of ten trained models in bfloat16, well above the largest
// ratio seen there: `python -m bench.localisation harmless` records those pairs.
// A typical row may be this many times as far off as its model says (seen: 2.1),
inline constexpr double kTypicalRowMargin = 4;
// one projection this many times as far as the inputs' worst, and as the others (seen: 2.8),
inline constexpr double kChannelMargin = 4;
// and neither fails below this error.
inline constexpr double kLeastRowError = 0.02;
// One row is wrong if it is this far off,
inline constexpr double kWrongRow = 0.2;
// and this many times as far as a typical row and as the inputs' worst,
inline constexpr double kWorstRowMargin = 6;
// or as the same row of the inputs, after the operator's usual gain (seen: 3.4).
inline constexpr double kRowGainMargin = 7;
// A constant rounded to bfloat16 scales a tensor by up to 0.4%.
inline constexpr double kLeastScale = 0.006;
// Row by row, a scale must be this many standard errors,
inline constexpr double kScaleDeviations = 4;
// beyond this share of the error that all rows of an input have in common.
inline constexpr double kSharedErrorShare = 0.8;
// Without such rows it must be this many times the error that could line up by chance (seen: 0.8).
inline constexpr double kLoneScaleMargin = 1.5;
// The median of many rows is twice as steady as that.
inline constexpr double kManyRowsShare = 0.5;
// A layer stands out if it magnifies error this many times as much as any of enough others.
inline constexpr double kLayerMargin = 2.5;
inline constexpr uint32_t kFewestLayers = 6;
// With fewer elements, rows or columns than these, medians say little.
inline constexpr uint64_t kFewestForRows = 64;
inline constexpr uint32_t kFewestRows = 8;
inline constexpr uint64_t kFewestColumns = 16;

// ---- Arguments

// The same number may arrive as a float in one run and as a double in the other.
inline constexpr double kSameNumber = 2e-7;
// Another argument needs no margin of doubt: it is enough that the error exceeds the estimate so.
inline constexpr double kArgumentShows = 2;
// A number with at most this many digits was typed, not computed from a tensor.
inline constexpr int kTypedDigits = 6;

// ---- Following an error to the results

// Forward results further apart than this have parted, unless their type is too coarse to tell.
// It is also the most that is put down to rounding which the trace did not see.
inline constexpr double kParted = 1e-2;
inline constexpr double kPartedUnits = 16;
// Rounding that has grown to this is no longer a match.
inline constexpr double kFarApart = 0.2;
// One result may be all rounding, as a residual is. So many in a row are not.
inline constexpr uint8_t kManyFarApart = 4;
// Ten times the rounding of a cast to bfloat16: the cast's error has grown.
inline constexpr double kGrownCast = 0.04;
// Beyond this, what a fault does downstream follows no model.
inline constexpr double kGrossError = 0.05;
// A fault's error is not the noise that models assume, so it may overshoot an allowance.
inline constexpr double kMarginAfterFault = 3;
// An error is back at rounding level within this factor of what was there before the fault,
inline constexpr double kAmbientMargin = 5;
// or when it is within the failed pair's allowance after shrinking this many times.
inline constexpr double kCollapse = 1000;
// Dilution is not enough: the error must also be far below what the inputs passed on. Models
// overestimate by a few times, so an output must fall further than a view.
inline constexpr double kOutputFall = 10;
inline constexpr double kViewFall = 3;
// A number that the program read may come back this many times further off.
inline constexpr double kHostGain = 5;
// A kernel that varied between two baselines may vary this many times as much in a third run.
inline constexpr double kNoiseMargin = 2;
// A kernel this near its allowance between two baselines may exceed it in a third run.
inline constexpr double kNotableNoise = 1.0 / 3;

}  // namespace numtrace::tolerance
