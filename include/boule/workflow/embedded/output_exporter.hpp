#pragma once

#include <boule/core/options.hpp>
#include <boule/workflow/embedded/distill.hpp>
#include <boule/workflow/embedded/error_data.hpp>
#include <boule/workflow/embedded/row_sampler.hpp>
#include <boule/workflow/embedded/translate.hpp>
#include <boule/workflow/model_set.hpp>

#include <boost/math/special_functions/erf.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

struct export_options {
    /// Of max_kib, for the machine code and the parts of libm that it calls.
    static constexpr std::size_t code_byte_count = 20 * 1024;
    static constexpr bounds max_kib_bounds = at_least(21).at_most(16384);
    static constexpr bounds sample_count_bounds = at_least(500).at_most(1e7);

    std::vector<std::string> outputs{};                     ///< The outputs to export, in this order. Empty: all.
    std::size_t max_kib = 64;                               ///< The budget for code and data together.
    export_precision precision = export_precision::float64; ///< Of the inputs, the outputs and the arithmetic.
    double coverage = 0.9;                                  ///< The share of true values that an interval should hold.
    std::size_t sample_count = 60'000; ///< The rows that a student learns from. More lower the loss, and take longer.

    void fields(auto& field) {
        field("max_kib", max_kib, max_kib_bounds);
        field("coverage", coverage, above(0).below(1));
        field("sample_count", sample_count, sample_count_bounds);
    }
};

/// One output of an exported model.
struct exported_output {
    variable output{};
    program_data program{};
    bool is_distilled = false;
    bool has_intervals = false;
    double test_rmse = missing; ///< Of the full model.
    /// The RMS difference from the full model, on sampled complete rows that no student learned from. Missing if the
    /// inputs have no ranges to sample.
    double loss_rmse = missing;
    double blank_loss_rmse = missing; ///< The same with blanks and new levels; missing if the model takes neither.

    /// The test error to expect, if the loss is independent of the full model's error.
    [[nodiscard]] double get_expected_rmse() const { return std::hypot(test_rmse, loss_rmse); }
};

namespace detail {

[[nodiscard]] inline bool contains_kind(const state& node, std::string_view kind) {
    const state* field = node.find("kind");
    return (field != nullptr && field->text() == kind) ||
           std::ranges::any_of(node.items(), [&](const state& item) { return contains_kind(item, kind); });
}

/// Turns one output into a program. Its arguments must outlive it.
template <class = void>
class output_exporter {
public:
    output_exporter(const model_set<>& models, const output_model<>& fitted, const export_options& options,
                    const fit_context& context)
        : inputs_(models.inputs), fitted_(&fitted), options_(&options), context_(context),
          saved_(fitted.model.supports(refinement::saving) ? to_state(fitted.model) : state()),
          errors_(export_error_model::make(inputs_, fitted, options.coverage)), accepts_blank_(inputs_.size()) {
        require<invalid_data>(!contains_kind(saved_, "calibrated_hot_zone"), "the model of ", fitted.output.name,
                              " is of the kind calibrated_hot_zone, which runs a field solver and cannot be exported; "
                              "predict a table of cases with it, fit a model on that table, and export that model");
        if (row_sampler::has_ranges(inputs_, models.known_inputs)) {
            sampler_.emplace(inputs_, models.known_inputs, errors_.shape, derive_seed(context.seed, 0));
        }
        probe_blanks();
        program_data program = make_error_data(errors_, inputs_, accepts_blank_);
        program_builder builder(program);
        if (saved_.find("kind") != nullptr &&
            translate_model(builder, state_reader(saved_), builder.get_inputs(), builder.get_result())) {
            exact_ = std::move(program);
        }
    }

    /// The size without distillation; SIZE_MAX if the model has a part with no operations.
    [[nodiscard]] std::size_t get_exact_byte_count() const {
        return exact_ ? exact_->get_byte_count(options_->precision) : SIZE_MAX;
    }

    /// Distills the model unless it fits in `max_byte_count` as it is.
    [[nodiscard]] exported_output make_output(std::size_t max_byte_count) {
        const bool is_distilled = get_exact_byte_count() > max_byte_count;
        exported_output result{.output = fitted_->output,
                               .program = is_distilled ? distill(max_byte_count) : *exact_,
                               .is_distilled = is_distilled,
                               .has_intervals = !std::isnan(errors_.half_width),
                               .test_rmse = fitted_->test_rmse};
        if (sampler_) {
            const loss complete = measure_loss(result.program, {}, 3);
            const bool has_blank_rows =
                std::ranges::contains(accepts_blank_, true) || std::ranges::any_of(inputs_, &variable::is_categorical);
            const loss blank = has_blank_rows ? measure_loss(result.program, {.blank_share = 1}, 4) : loss{};
            result.loss_rmse = complete.rmse;
            result.blank_loss_rmse = blank.rmse;
            errors_.loss_width = complete.width;
            errors_.blank_loss_width = std::max(blank.width, complete.width);
            std::ranges::copy(get_record_values(errors_.get_record()), result.program.reals.begin());
        }
        return result;
    }

private:
    struct loss {
        double rmse = missing;
        double width = 0; ///< Of the stabilized differences, at the coverage.
    };

    [[nodiscard]] dataset draw_samples(std::size_t row_count, row_mix mix, std::uint64_t stream) const {
        const matrix rows = sampler_->draw_rows(row_count, mix, accepts_blank_, derive_seed(context_.seed, stream));
        dataset samples = label_rows(fitted_->model, rows, context_);
        require<invalid_data>(samples.rows() > row_count / 20, "the model of ", fitted_->output.name, " predicts only ",
                              samples.rows(), " of ", row_count, " sampled rows; give typical rows with ",
                              option_ref{"read_known_runs::runs", "FILE"});
        return samples;
    }

    void probe_blanks() {
        std::vector<double> row(inputs_.size());
        if (sampler_) {
            const dataset samples = draw_samples(40, {}, 1);
            std::ranges::copy(samples.inputs.row(0), row.begin());
        }
        std::vector<double> scratch(fitted_->model.scratch_size());
        for (std::size_t j = 0; j < row.size(); ++j) {
            const double value = std::exchange(row[j], missing);
            accepts_blank_[j] = !std::isnan(predict_or_missing(fitted_->model, row, scratch));
            row[j] = value;
        }
    }

    [[nodiscard]] program_data distill(std::size_t max_byte_count) const {
        constexpr std::size_t min_width = 4;
        constexpr std::size_t max_width = 128;
        constexpr std::size_t max_cell_count = 30'000'000; // bounds the memory for a wide table
        constexpr row_mix mix{.uniform_share = 0.25, .blank_share = 0.15};
        const option_ref budget_option{"export_options::max_kib"};
        require<invalid_data>(
            sampler_.has_value(), "the model of ", fitted_->output.name,
            exact_ ? concat(" needs ", (get_exact_byte_count() + options_->code_byte_count + 1023) / 1024, " KiB")
                   : std::string(" must be distilled"),
            ", and its inputs have no ranges to distill it over; give typical rows with ",
            option_ref{"read_known_runs::runs", "FILE"}, ", or raise ", budget_option);
        program_data program = make_error_data(errors_, inputs_, accepts_blank_);
        distiller trainer(program, saved_, inputs_, draw_samples(2000, mix, 5).inputs);
        std::size_t width = max_width;
        while (width > min_width && trainer.get_byte_count(width, options_->precision) > max_byte_count) {
            --width;
        }
        const std::size_t byte_count = trainer.get_byte_count(width, options_->precision);
        require(byte_count <= max_byte_count, "the model of ", fitted_->output.name, " needs at least ",
                std::min(byte_count, get_exact_byte_count()), " bytes of data, and its share of the budget is ",
                max_byte_count, "; raise ", budget_option, ", or export fewer ", option_ref{"export_options::outputs"});
        const std::size_t row_count = std::min(options_->sample_count, max_cell_count / inputs_.size());
        trainer.add_student(draw_samples(row_count, mix, 2), width, errors_.shape.stabilizer, context_);
        return program;
    }

    [[nodiscard]] loss measure_loss(const program_data& program, row_mix mix, std::uint64_t stream) const {
        const dataset samples = draw_samples(std::min<std::size_t>(options_->sample_count, 4000), mix, stream);
        program_runner<double> double_runner(program);
        program_runner<float> float_runner(program);
        double squared_sum = 0;
        double stabilized_sum = 0;
        std::vector<double> stabilized_sizes;
        for (std::size_t i = 0; i < samples.rows(); ++i) {
            const double expected = errors_.shape.limits.clamp(samples.outputs[i]);
            const double actual = options_->precision == export_precision::float32
                                      ? float_runner.predict(samples.inputs.row(i)).value
                                      : double_runner.predict(samples.inputs.row(i)).value;
            require<numerical_failure>(std::isfinite(actual), "the exported model of ", fitted_->output.name,
                                       " predicts ", actual, " where the full model predicts ", expected,
                                       "; the values may be beyond the range of its precision");
            squared_sum += std::pow(actual - expected, 2);
            stabilized_sizes.push_back(std::abs(errors_.shape.get_stabilized_error(expected, actual)));
            stabilized_sum += std::pow(stabilized_sizes.back(), 2);
        }
        const auto count = static_cast<double>(samples.rows());
        // A long tail raises the RMS more than the quantile, so the width is the greater of the quantile and that of a
        // normal distribution with this RMS.
        const double quantile = sort_present(stabilized_sizes)[static_cast<std::size_t>(options_->coverage * count)];
        const double normal_factor = std::numbers::sqrt2 * boost::math::erf_inv(options_->coverage);
        return {std::sqrt(squared_sum / count), std::max(quantile, normal_factor * std::sqrt(stabilized_sum / count))};
    }

    std::span<const variable> inputs_;
    const output_model<>* fitted_;
    const export_options* options_;
    fit_context context_;
    state saved_; ///< Empty if the model cannot be saved.
    export_error_model errors_;
    std::vector<bool> accepts_blank_;
    std::optional<row_sampler> sampler_;
    std::optional<program_data> exact_;
};

} // namespace detail

} // namespace boule::inline BOULE_ARCH
