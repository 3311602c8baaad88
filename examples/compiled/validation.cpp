#include <boule/validation/calibrate.hpp>
#include <boule/validation/fit_candidates.hpp>

namespace boule {

template screened_rows screen_rows<>(dataset_view, screening, const fit_context&);
template validation_plan plan_validation<>(screened_rows, std::span<const dataset>, const validation_options&,
                                           const fit_context&);
template candidate_fit fit_candidates<>(const validation_plan&, dataset_view, const candidate_set&,
                                        std::span<const dataset>, const candidate_factory&, const fit_context&);
template error_calibration calibrate_errors<>(const validation_plan&, const any_model&, std::span<const double>,
                                              std::span<const std::size_t>);

} // namespace boule
