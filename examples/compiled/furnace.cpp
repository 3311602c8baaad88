#include <boule/calibration/calibrate.hpp>
#include <boule/crystal/furnace/hot_zone/solve_hot_zone.hpp>

namespace boule {

template calibration_result calibrate<>(const any_simulator&, dataset_view, matrix_view, const calibration_options&,
                                        const fit_context&);
template furnace::zone_result furnace::solve_hot_zone<>(const hot_zone&, const settings&, const solver_options&,
                                                        const settings&);

} // namespace boule
