#pragma once

#include <boule/core/diagnostic.hpp>
#include <boule/text/number_format.hpp>
#include <boule/workflow/embedded/output_exporter.hpp>

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A model_set as programs for inference/predict.hpp. make_source_files turns it into C and C++ sources.
struct exported_model {
    std::vector<variable> inputs{};
    std::vector<exported_output> outputs{};
    export_precision precision = export_precision::float64;
    double coverage = 0.9;
    std::vector<diagnostic> notes{};

    /// The size of the data, plus export_options::code_byte_count.
    [[nodiscard]] std::size_t get_byte_count() const {
        std::size_t count = export_options::code_byte_count;
        for (const exported_output& next : outputs) {
            count += next.program.get_byte_count(precision);
        }
        return count;
    }

    /// The values of workspace that serve every output.
    [[nodiscard]] std::size_t get_workspace_size() const {
        std::size_t size = 0;
        for (const exported_output& next : outputs) {
            size = std::max(size, next.program.workspace_size);
        }
        return size;
    }
};

namespace detail {

inline void add_export_notes(std::vector<diagnostic>& notes, const exported_output& exported,
                             const output_model<>& fitted) {
    const std::string& name = fitted.output.name;
    if (fails_to_beat(fitted.test_rmse, fitted.mean_rmse)) {
        notes.push_back(
            make_diagnostic("The model of ", name, " did not beat the mean on held-out rows; do not rely on it."));
    }
    if (const double ratio = exported.get_expected_rmse() / fitted.test_rmse; ratio > 1.05) {
        const option_ref remedy =
            exported.is_distilled ? option_ref{"export_options::max_kib"} : option_ref{"export_options::precision"};
        notes.push_back(make_diagnostic("The export raises the error of ", name, " by about ",
                                        rounded_text(100 * (ratio - 1), 2), " %; a greater ", remedy,
                                        " may lower it."));
    }
    if (fitted.is_yes_no()) {
        notes.push_back(make_diagnostic("The value of ", name, " is the probability of ", fitted.output.categories[1],
                                        "; its low and high are NaN."));
    } else if (!exported.has_intervals) {
        notes.push_back(make_diagnostic("The model of ", name, " has no intervals, so its low and high are NaN."));
    }
    if (std::isnan(exported.loss_rmse)) {
        notes.push_back(make_diagnostic("The loss of ", name,
                                        " is not measured, as the inputs have no ranges; give rows with ",
                                        option_ref{"read_known_runs::runs", "FILE"}, "."));
    }
    if (fitted.drift) {
        notes.push_back(make_diagnostic(name, " drifts; the export predicts for the next few runs."));
    }
}

} // namespace detail

/// Translates each output's model into a program that predicts the same, or distills it into a network if it has no
/// translation or exceeds its share of the budget. Measures the loss, and widens the intervals by it. Samples are drawn
/// around models.known_inputs if there are any. Throws invalid_option if the budget is too small for the smallest
/// network, and invalid_data for a model that cannot be exported.
template <class Deferred = void>
[[nodiscard]] exported_model export_model(const model_set<>& models, export_options options = {},
                                          const fit_context& context = {}) {
    options = validated(std::move(options));
    std::vector<std::size_t> indices;
    for (const std::string& name : options.outputs) {
        const std::size_t index = models.index_of(name);
        require(!std::ranges::contains(indices, index), option_ref{"export_options::outputs"}, " names ", name,
                " twice");
        indices.push_back(index);
    }
    for (std::size_t k = 0; k < models.outputs.size() && options.outputs.empty(); ++k) {
        indices.push_back(k);
    }
    std::vector<detail::output_exporter<Deferred>> exporters;
    std::vector<std::pair<std::size_t, std::size_t>> sizes; // exact byte count, index in `exporters`
    for (const std::size_t index : indices) {
        exporters.emplace_back(models, models.outputs[index], options, context);
        sizes.emplace_back(exporters.back().get_exact_byte_count(), sizes.size());
    }

    // From the smallest up, each output may take an equal share of what is left.
    std::sort(sizes.begin(), sizes.end());
    exported_model result{models.inputs, std::vector<exported_output>(indices.size()), options.precision,
                          options.coverage};
    std::size_t remaining_bytes = (options.max_kib * 1024) - export_options::code_byte_count;
    for (std::size_t rank = 0; rank < sizes.size(); ++rank) {
        const std::size_t k = sizes[rank].second;
        result.outputs[k] = exporters[k].make_output(remaining_bytes / (sizes.size() - rank));
        remaining_bytes -= result.outputs[k].program.get_byte_count(options.precision);
    }
    for (std::size_t k = 0; k < indices.size(); ++k) {
        detail::add_export_notes(result.notes, result.outputs[k], models.outputs[indices[k]]);
    }
    return result;
}

#ifdef BOULE_EXTERN_TEMPLATES
extern template exported_model export_model<>(const model_set<>&, export_options, const fit_context&);
#endif

} // namespace boule::inline BOULE_ARCH
