#pragma once

#include <boule/core/dataset.hpp>
#include <boule/core/random.hpp>
#include <boule/transfer/automatic.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <optional>
#include <string_view>
#include <vector>

// Seeded synthetic run books with the faults of real ones, and how well a model's claims hold on fresh runs.

namespace boule::test {

enum class book_kind : std::uint8_t {
    clean,
    replicated,
    duplicated,
    drifting,
    skewed,
    blank_input,
    typo,
    simulated_source,
    heavy_tailed
};

[[nodiscard]] constexpr std::array<std::string_view, 9> names_of(book_kind /*tag*/) {
    return {"clean",       "replicated", "duplicated",       "drifting",    "skewed",
            "blank_input", "typo",       "simulated_source", "heavy_tailed"};
}

/// A random smooth response of 3 to 6 inputs, with a standard deviation of about 1.
class random_response {
public:
    explicit random_response(random_engine& random) : terms_(3 + random.below(4)) {
        for (term& next : terms_) {
            next = {
                random.normal(), 0.5 * random.normal(),       random.uniform(2, 6),   random.uniform(0, 6),
                random.normal(), random.below(terms_.size()), random.uniform(0.1, 2), std::exp(random.uniform(-2, 5))};
        }
        std::vector<double> values;
        for (int i = 0; i < 200; ++i) {
            values.push_back(evaluate(draw_recipe(random)));
        }
        output_scale_ = scale::of(values);
    }

    [[nodiscard]] std::vector<double> draw_recipe(random_engine& random) const {
        std::vector<double> recipe;
        for (const term& next : terms_) {
            recipe.push_back(next.range * (next.offset + random.uniform()));
        }
        return recipe;
    }

    /// The recipe as a logger records it, with noise of `share` of each range.
    [[nodiscard]] std::vector<double> perturb(std::vector<double> recipe, double share, random_engine& random) const {
        for (std::size_t j = 0; j < recipe.size(); ++j) {
            recipe[j] += share * terms_[j].range * random.normal();
        }
        return recipe;
    }

    [[nodiscard]] double evaluate(vector_view recipe) const {
        const auto get_share = [&](std::size_t j) { return (recipe[j] / terms_[j].range) - terms_[j].offset - 0.5; };
        double total = 0;
        for (std::size_t j = 0; j < terms_.size(); ++j) {
            const term& next = terms_[j];
            total += (next.slope * get_share(j)) +
                     (0.5 * next.amplitude * std::sin((next.frequency * get_share(j)) + next.phase)) +
                     (next.interaction * get_share(j) * get_share(next.partner));
        }
        return output_scale_.apply(total);
    }

private:
    struct term {
        double slope = 0;
        double amplitude = 0;
        double frequency = 0;
        double phase = 0;
        double interaction = 0;
        std::size_t partner = 0;
        double offset = 0;
        double range = 0;
    };

    std::vector<term> terms_;
    scale output_scale_;
};

struct run_book {
    dataset target;
    std::vector<dataset> sources;
    dataset fresh;
    std::optional<suspect_cell> typo{};
};

/// Moves one cell's decimal point, or replaces it by a fault code.
inline void add_typo(run_book& book, random_engine& random) {
    const std::size_t row = random.below(book.target.rows());
    const std::optional<std::size_t> input =
        random.below(2) == 0 ? std::nullopt : std::optional(random.below(book.target.columns()));
    double& cell = input ? book.target.inputs(row, *input) : book.target.outputs[row];
    cell = std::array{cell * 10, cell * 10, cell / 10, cell * 100, -999.0, 9.9e37}[random.below(6)];
    book.typo = suspect_cell{row, input, cell};
}

/// Books of one seed and size share their response, and a typo book is the clean one with one cell changed.
[[nodiscard]] inline run_book make_run_book(book_kind kind, std::size_t row_count, std::uint64_t seed) {
    using enum book_kind;
    random_engine random(derive_seed(seed, row_count));
    const random_response response(random);
    const double noise = random.uniform(0.08, 0.3);
    const double drift = random.uniform(1, 3) / static_cast<double>(row_count);
    const double logging_noise = std::array{0.0, 0.003, 0.015}[random.below(3)];
    const auto add_run = [&](dataset& rows, std::vector<double> recipe, std::size_t run) {
        double error = noise * random.normal();
        if (kind == heavy_tailed) { // Student's t with 3 degrees of freedom
            error /= std::hypot(random.normal(), random.normal(), random.normal()) / std::numbers::sqrt3;
        }
        const double value =
            response.evaluate(recipe) + error + (kind == drifting ? drift * static_cast<double>(run) : 0);
        rows.outputs.push_back(kind == skewed ? 100 * std::exp(0.8 * value) : 5 + value);
        for (double& cell : recipe) {
            cell = kind == blank_input && random.uniform() < 0.06 ? missing : cell;
        }
        rows.inputs.append_row(kind == replicated ? response.perturb(recipe, logging_noise, random) : recipe);
    };
    run_book book;
    const std::size_t recipe_count = kind == replicated ? std::max<std::size_t>(row_count / 3, 7) : row_count;
    std::vector<std::vector<double>> recipes;
    for (std::size_t i = 0; i < recipe_count; ++i) {
        recipes.push_back(response.draw_recipe(random));
    }
    for (const std::size_t i : random.permutation(row_count)) {
        add_run(book.target, recipes[i % recipe_count], book.target.rows());
    }
    for (std::size_t i = 0; i < 300; ++i) {
        add_run(book.fresh, response.draw_recipe(random), row_count + (i % std::min<std::size_t>(10, row_count / 4)));
    }
    if (kind == duplicated) {
        const dataset copy = book.target;
        for (std::size_t i = 0; i < row_count; ++i) {
            book.target.inputs.append_row(copy.inputs.row(i));
            book.target.outputs.push_back(copy.outputs[i]);
        }
    } else if (kind == typo) {
        add_typo(book, random);
    } else if (kind == simulated_source) { // a biased simulator, run on the target's recipes and on 10 more
        dataset& source = book.sources.emplace_back();
        for (std::size_t i = 0; i < row_count + 10; ++i) {
            const std::vector<double> recipe = i < row_count ? recipes[i] : response.draw_recipe(random);
            source.inputs.append_row(recipe);
            source.outputs.push_back(4 + (0.8 * response.evaluate(recipe)));
        }
    }
    return book;
}

/// Sums over the books of one kind.
struct calibration_tally {
    double book_count = 0;
    double stated_sum = 0;
    double fresh_sum = 0;
    double log_ratio_sum = 0;
    double coverage_sum = 0;
    double top_coverage_sum = 0; ///< In the top fifth of the predictions.
    double flagged_sum = 0;
    double bracketed_count = 0; ///< Books whose fresh RMSE lies between rmse_low and rmse_high.
    double suspect_count = 0;   ///< Books with any suspect.
    double named_count = 0;     ///< Books whose only suspect is their typo.
    double drift_count = 0;

    /// Fits the book with the defaults, and returns the RMSE on its fresh runs.
    double add(const run_book& book, const fit_context& context = {}) {
        const automatic::result fitted =
            automatic(book.sources, {}, context).fit_with_predictions(book.target, context);
        const std::vector<prediction_interval> intervals = fitted.model.predict_interval(book.fresh.inputs, 0.9);
        const std::vector<double> values = fitted.model.predict(book.fresh.inputs);
        const double top = get_sorted_quantile(sort_present(values), 0.8);
        const auto count = static_cast<double>(values.size());
        const auto top_count =
            static_cast<double>(std::ranges::count_if(values, [top](double value) { return value >= top; }));
        for (std::size_t i = 0; i < values.size(); ++i) {
            const double truth = book.fresh.outputs[i];
            const double is_covered = truth >= intervals[i].low && truth <= intervals[i].high ? 1 : 0;
            coverage_sum += is_covered / count;
            top_coverage_sum += values[i] >= top ? is_covered / top_count : 0;
            flagged_sum += intervals[i].outside ? 1 / count : 0;
        }
        const double fresh = rmse(book.fresh.outputs, values);
        const std::vector<suspect_cell>& suspects = fitted.findings.suspects;
        book_count += 1;
        stated_sum += fitted.rmse;
        fresh_sum += fresh;
        log_ratio_sum += std::log(fitted.rmse / fresh);
        bracketed_count += fresh >= fitted.rmse_low && fresh <= fitted.rmse_high ? 1 : 0;
        suspect_count += suspects.empty() ? 0 : 1;
        named_count += book.typo && suspects.size() == 1 && suspects[0].row == book.typo->row &&
                               suspects[0].input == book.typo->input
                           ? 1
                           : 0;
        drift_count += fitted.findings.drift ? 1 : 0;
        return fresh;
    }

    /// The geometric mean of the stated RMSE over the fresh one.
    [[nodiscard]] double get_ratio() const { return std::exp(log_ratio_sum / book_count); }
};

} // namespace boule::test
