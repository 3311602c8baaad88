#pragma once

#include <boule/core/options.hpp>
#include <boule/core/predictor.hpp>
#include <boule/core/state.hpp>
#include <boule/core/summary.hpp>
#include <boule/models/trees/detail/batch_forest.hpp>
#include <boule/models/trees/forest.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// A sum of regression trees. Missing inputs take the way that each branch learned for them.
class tree_model {
public:
    template <class = void>
    tree_model(forest trees, fit_summary summary) : shared_(std::make_shared<parts>()) {
        shared_->trees = std::move(trees);
        shared_->summary = std::move(summary);
    }

    [[nodiscard]] const forest& trees() const { return shared_->trees; }
    [[nodiscard]] std::size_t inputs() const { return trees().inputs; }
    [[nodiscard]] std::size_t scratch_size() const { return trees().slots(); }
    [[nodiscard]] fit_summary summary() const { return shared_->summary; }

    [[nodiscard]] double predict(std::span<const double> row, std::span<double> scratch) const {
        check_row(*this, row, scratch, missing_inputs::allowed);
        return invert_link(trees().link, trees().predict(row, scratch));
    }

    template <class = void>
    [[nodiscard]] std::vector<double> predict(matrix_view rows) const {
        std::vector<double> predictions = predict_margins(rows);
        for (std::size_t i = 0; trees().link != tree_link::identity && i < predictions.size(); ++i) {
            predictions[i] = invert_link(trees().link, predictions[i]);
        }
        return predictions;
    }

    /// The sums of the trees, before the inverse link. The first large batch builds the vectorised form, which costs
    /// about as much as predicting 1,000 rows.
    template <class = void>
    [[nodiscard]] std::vector<double> predict_margins(matrix_view rows) const {
        if (rows.rows() >= 1000 && rows.columns() == inputs()) {
            const std::optional<detail::batch_forest<>>& fast = vectorised();
            if (fast) {
                return fast->predict(rows);
            }
        }
        std::vector<double> margins(rows.rows());
        visit_rows(*this, rows, [&](std::size_t i, std::span<const double> row, std::span<double> scratch) {
            check_row(*this, row, scratch, missing_inputs::allowed);
            margins[i] = trees().predict(row, scratch);
        });
        return margins;
    }

    [[nodiscard]] static std::string kind() { return "trees"; }

    template <class = void>
    [[nodiscard]] state save() const {
        std::vector<double> values;
        std::vector<std::uint32_t> slots;
        std::vector<std::uint32_t> lefts;
        for (const tree_node& node : trees().nodes) {
            values.push_back(node.value);
            slots.push_back(node.slot);
            lefts.push_back(node.left);
        }
        state out;
        out.set("inputs", inputs()).set("base", trees().base).set("summary", shared_->summary.save());
        if (!trees().level_splits.empty()) {
            out.set("level_splits", detail::save_level_splits(trees().level_splits));
        }
        if (trees().link != tree_link::identity) {
            out.set("link", name_of(trees().link));
        }
        return out.set("values", values).set("slots", slots).set("lefts", lefts);
    }

    template <class = void>
    [[nodiscard]] static tree_model load(const state_reader& in) {
        forest loaded{.inputs = in["inputs"].count(1U << 20U), .base = in["base"].number()};
        if (in.has("level_splits")) {
            loaded.level_splits = detail::load_level_splits(in["level_splits"]);
        }
        if (in.has("link")) {
            loaded.link = enum_named<tree_link, invalid_state>("link", in["link"].text());
        }
        const std::vector<double> values = in["values"].numbers();
        const std::vector<std::size_t> slots = in["slots"].counts(UINT32_MAX);
        const std::vector<std::size_t> lefts = in["lefts"].counts(UINT32_MAX - 1);
        in.check(slots.size() == values.size() && lefts.size() == values.size(), "the node lists differ in length");
        for (std::size_t i = 0; i < values.size(); ++i) {
            loaded.nodes.push_back(
                {values[i], static_cast<std::uint32_t>(slots[i]), static_cast<std::uint32_t>(lefts[i])});
        }
        find_trees(loaded, in);
        return {std::move(loaded), fit_summary::load(in["summary"])};
    }

private:
    struct parts {
        forest trees;
        fit_summary summary;
        std::mutex building;
        bool built = false;
        std::optional<detail::batch_forest<>> vectorised;
    };

    template <class = void>
    [[nodiscard]] const std::optional<detail::batch_forest<>>& vectorised() const {
        const std::lock_guard lock(shared_->building);
        if (!shared_->built) {
            shared_->vectorised = detail::batch_forest<>::of(trees());
            shared_->built = true;
        }
        return shared_->vectorised;
    }

    /// A node without a parent is a root. Checks that the nodes form trees, one after another.
    template <class = void>
    static void find_trees(forest& loaded, const state_reader& in) {
        std::vector<std::uint32_t> depths(loaded.nodes.size());
        std::size_t last_child = 0;
        std::size_t categorical_count = 0;
        for (std::uint32_t i = 0; i < depths.size(); ++i) {
            const tree_node& node = loaded.nodes[i];
            if (depths[i] == 0) {
                in.check(last_child <= i, "node ", i, " has no parent");
                loaded.trees.push_back({i, 0});
            }
            loaded.trees.back().depth = std::max(loaded.trees.back().depth, depths[i]);
            in.check(std::isfinite(node.value), "node ", i, " holds ", node.value);
            if (node.is_leaf()) {
                in.check(node.left == i, "leaf ", i, " leads to another node");
                continue;
            }
            in.check(node.left > i && node.left + 1 < depths.size() && depths[node.left] + depths[node.left + 1] == 0,
                     "node ", i, " has impossible children");
            in.check(node.column() < loaded.inputs, "node ", i, " tests input ", node.column(), " of ", loaded.inputs);
            if (node.is_categorical()) {
                ++categorical_count;
                in.check(node.value >= 0 && node.value < static_cast<double>(loaded.level_splits.size()), "node ", i,
                         " uses level split ", node.value, " of ", loaded.level_splits.size());
                in.check(depths[i] < forest::max_categorical_depth, "node ", i, " is categorical at depth ", depths[i],
                         "; expected a depth below ", forest::max_categorical_depth);
            }
            depths[node.left] = depths[node.left + 1] = depths[i] + 1;
            last_child = std::max<std::size_t>(last_child, node.left + 1);
        }
        in.check(categorical_count == loaded.level_splits.size(), loaded.level_splits.size(), " level splits for ",
                 categorical_count, " categorical nodes");
    }

    std::shared_ptr<parts> shared_;
};

} // namespace boule::inline BOULE_ARCH
