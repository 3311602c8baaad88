#pragma once

#include <boule/backends/detail/level_marginals.hpp>
#include <boule/core/concepts.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/scaling.hpp>

#include <concepts>
#include <cstddef>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Owns a model that another library trained. predict takes whole rows, one after another.
template <class E>
concept LibraryEngine = requires(const E& engine, std::span<const double> rows, const state_reader& in) {
    { E::name } -> std::convertible_to<std::string>;
    { E::missing_policy } -> std::convertible_to<missing_inputs>;
    { engine.predict(rows) } -> std::same_as<std::vector<double>>;
    { engine.predict_row(rows) } -> std::same_as<double>;
    { engine.save() } -> std::same_as<state>;
    { E::load(in, std::size_t{}) } -> std::same_as<E>;
};

/// A sum of a library's models, each trained on standardised rows so that units do not matter. A warm start adds one
/// for what the others leave. Unlike boule's own models, it may allocate to predict one row.
template <LibraryEngine Engine>
class library_model {
public:
    explicit library_model(std::size_t inputs) : inputs_(inputs) {}

    /// This model plus `train(standardised rows) -> Engine`, trained on its residuals. If `train` returns an
    /// empty std::optional, their mean is added.
    template <std::invocable<const dataset&> Train>
    [[nodiscard]] library_model extended(dataset_view data, std::size_t iterations, const Train& train) const {
        check_dataset(data, Engine::missing_policy);
        std::vector<double> residuals = predict(data.inputs);
        for (std::size_t i = 0; i < data.rows(); ++i) {
            residuals[i] = data.outputs[i] - residuals[i];
        }
        data.outputs = residuals;
        const data_scaling scaling = data_scaling::of(data);
        dataset scaled = scaling.apply(data);
        if (!scaled.weights.empty()) {
            scaled.weights = relative_weights(data);
        }
        detail::level_marginals levels(data);
        std::optional<Engine> engine = train(scaled);
        library_model longer = *this;
        longer.stages_.push_back(
            {scaling, engine ? std::make_shared<const Engine>(std::move(*engine)) : nullptr, std::move(levels)});
        longer.iterations_ = iterations;
        return longer;
    }

    [[nodiscard]] std::size_t inputs() const { return inputs_; }
    [[nodiscard]] std::size_t scratch_size() const { return inputs_; }

    [[nodiscard]] double predict(std::span<const double> row, std::span<double> scratch) const {
        check_row(*this, row, scratch, Engine::missing_policy);
        double sum = 0;
        for (const stage& next : stages_) {
            next.scaling.inputs.apply(row, scratch);
            sum += next.scaling.output.invert(next.predict_row(scratch.first(inputs_)));
        }
        return sum;
    }

    [[nodiscard]] std::vector<double> predict(matrix_view rows) const {
        visit_rows(*this, rows, [this](std::size_t /*index*/, std::span<const double> row, std::span<double> scratch) {
            check_row(*this, row, scratch, Engine::missing_policy);
        });
        std::vector<double> sums(rows.rows());
        for (std::size_t s = 0; s < stages_.size() && !sums.empty(); ++s) {
            const matrix mapped = map_rows(stages_[s].scaling.inputs, rows);
            const std::vector<double> scaled = stages_[s].predict(mapped);
            for (std::size_t i = 0; i < sums.size(); ++i) {
                sums[i] += stages_[s].scaling.output.invert(scaled[i]);
            }
        }
        return sums;
    }

    [[nodiscard]] fit_summary summary() const {
        return {.method = kind(),
                .stop = iterations_ > 0 ? stop_reason::budget : stop_reason::converged,
                .iterations = iterations_};
    }

    [[nodiscard]] static std::string kind() { return Engine::name; }

    [[nodiscard]] state save() const {
        std::vector<state> stages;
        for (const stage& next : stages_) {
            state& saved = stages.emplace_back();
            saved.set("scaling", next.scaling.save()).set("engine", next.engine ? next.engine->save() : state(nullptr));
            if (!next.levels.empty()) {
                saved.set("level_weights", next.levels.save());
            }
        }
        return state().set("inputs", inputs_).set("iterations", iterations_).set("stages", stages);
    }

    [[nodiscard]] static library_model load(const state_reader& in) {
        library_model model(in["inputs"].count());
        model.iterations_ = in["iterations"].count();
        for (const state_reader& next : in["stages"].items()) {
            const data_scaling scaling = data_scaling::load(next["scaling"]);
            next.check(scaling.inputs.inputs() == model.inputs_, "the scaling does not fit the inputs");
            stage& loaded = model.stages_.emplace_back(scaling);
            if (next["engine"].node().holds() != state::shape::null) {
                loaded.engine = std::make_shared<const Engine>(Engine::load(next["engine"], model.inputs_));
            }
            if (next.has("level_weights")) {
                loaded.levels = detail::level_marginals::load(next["level_weights"], model.inputs_);
            }
        }
        return model;
    }

private:
    /// Its predictions take and give standardised values.
    struct stage {
        data_scaling scaling;
        std::shared_ptr<const Engine> engine{}; ///< Null: predicts 0.
        detail::level_marginals levels{};

        /// Nothing if `row` has no unseen level.
        [[nodiscard]] std::optional<double> predict_unseen(std::span<const double> row) const {
            const std::vector<double> rows = levels.sample_replacements(row);
            if (rows.empty()) {
                return std::nullopt;
            }
            const std::vector<double> sample = engine->predict(std::span(rows));
            return std::accumulate(sample.begin(), sample.end(), 0.0) / static_cast<double>(sample.size());
        }

        [[nodiscard]] double predict_row(std::span<const double> row) const {
            if (!engine) {
                return 0;
            }
            const std::optional<double> mean = predict_unseen(row);
            return mean ? *mean : engine->predict_row(row);
        }

        [[nodiscard]] std::vector<double> predict(const matrix& rows) const {
            std::vector<double> predictions =
                engine ? engine->predict(rows.values()) : std::vector<double>(rows.rows());
            for (std::size_t i = 0; engine && !levels.empty() && i < rows.rows(); ++i) {
                predictions[i] =
                    predict_unseen(rows.values().subspan(i * rows.columns(), rows.columns())).value_or(predictions[i]);
            }
            return predictions;
        }
    };

    std::size_t inputs_;
    std::size_t iterations_ = 0;
    std::vector<stage> stages_;
};

} // namespace boule::inline BOULE_ARCH
