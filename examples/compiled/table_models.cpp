#include <boule/workflow/export_model.hpp>
#include <boule/workflow/kinds.hpp>
#include <boule/workflow/standard_catalogue.hpp>

template boule::catalogue boule::standard_catalogue<>();
template boule::registry boule::standard_kinds<>();
template boule::exported_model boule::export_model<>(const model_set<>&, export_options, const fit_context&);

namespace boule::detail {

template any_regressor make_smooth_process<>(const gaussian_process_options&);
template std::vector<blend_member> make_target_candidates<>(dataset_view);
template bool is_learnable<>(dataset_view, const fit_context&);
template source_candidates::source_candidates(const std::vector<dataset>&, const deadline&, const fit_context&);
template void source_candidates::add_to<>(candidate_set&, dataset_view) const;

} // namespace boule::detail
